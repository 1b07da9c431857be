//! Lets a long compile stop between its steps, so that a page can draw meanwhile.
//!
//! The compiler is a future only to keep its borrows across those stops. It never waits for anything.

use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

/// Work that is done a slice at a time.
pub struct Sliced<'a, T>(LocalBoxFuture<'a, T>);

impl<'a, T> Sliced<'a, T> {
    pub fn new(work: impl Future<Output = T> + 'a) -> Self {
        Self(work.boxed_local())
    }

    /// Does one slice, and gives the result if it was the last.
    pub fn advance(&mut self) -> Option<T> {
        match self.0.poll_unpin(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U + 'a) -> Sliced<'a, U>
    where
        T: 'a,
    {
        Sliced::new(self.0.map(change))
    }

    pub fn finish(mut self) -> T {
        loop {
            if let Some(result) = self.advance() {
                return result;
            }
        }
    }
}

/// Ends a slice.
pub async fn pause() {
    let mut paused = false;
    std::future::poll_fn(|_| if std::mem::replace(&mut paused, true) { Poll::Ready(()) } else { Poll::Pending }).await;
}
