//! The one error type of the crate.

/// What kind of failure an [`Error`] is. Later releases may add codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorCode {
    /// There is no WebGPU, no adapter, or the adapter gave no device.
    NoWebGpu,
    /// An argument has the wrong type, shape or value.
    InvalidArgument,
    /// The request is valid, but Weft or this device cannot do it.
    Unsupported,
    /// The device could not allocate memory.
    OutOfMemory,
    /// The device is gone; make a new runtime.
    DeviceLost,
    /// The GPU refused a shader or a command.
    Gpu,
    /// The object was disposed.
    Disposed,
    /// A model file is damaged or is not what it claims to be.
    BadFile,
    /// A download failed.
    Network,
    /// The text does not fit the model's context.
    ContextFull,
}

impl ErrorCode {
    /// The code as JavaScript sees it, such as `invalid-argument`.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoWebGpu => "no-webgpu",
            Self::InvalidArgument => "invalid-argument",
            Self::Unsupported => "unsupported",
            Self::OutOfMemory => "out-of-memory",
            Self::DeviceLost => "device-lost",
            Self::Gpu => "gpu",
            Self::Disposed => "disposed",
            Self::BadFile => "bad-file",
            Self::Network => "network",
            Self::ContextFull => "context-full",
        }
    }
}

/// A failure: a code for programs, and a message that names the cause for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.1)]
// Boxed, so that results are small: nearly every call gives one, and the code that moves them adds up.
pub struct Error(Box<(ErrorCode, String)>);

impl Error {
    /// Makes an error.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new((code, message.into())))
    }

    /// The kind of failure.
    pub fn code(&self) -> ErrorCode {
        self.0.0
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn formatted(code: ErrorCode, message: std::fmt::Arguments) -> Self {
        Self::new(code, message.to_string())
    }
}

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// `error!(BadFile, "...")` makes an [`Error`] with a formatted message.
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::formatted($crate::ErrorCode::$code, format_args!($($message)+))
    };
}

/// `ensure!(condition, InvalidArgument, "...")` returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $code:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($code, $($message)+));
        }
    };
}

pub(crate) use {ensure, error};
