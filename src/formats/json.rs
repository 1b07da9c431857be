//! A pull reader for the JSON of a safetensors header. It builds no tree, and is a tenth the size of a general parser.

use crate::error::{Error, Result, error};

const MAX_DEPTH: usize = 16;

pub(super) struct Json<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Json<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    fn expected(&self, what: &str) -> Error {
        error!(BadFile, "the header's JSON needs {what} at byte {}", self.at)
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        self.run(|byte| byte.is_ascii_whitespace());
        self.bytes.get(self.at).copied()
    }

    fn run(&mut self, belongs: fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let length = rest.iter().take_while(|&&byte| belongs(byte)).count();
        self.at += length;
        &rest[..length]
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(&format!("'{}'", byte as char))) }
    }

    fn list(&mut self, [open, close]: [u8; 2], item: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        item(self)?;
        while self.eat(b',') {
            item(self)?;
        }
        self.expect(close)
    }

    /// Calls `member` with each key of an object; it must consume the value.
    pub fn object(&mut self, member: &mut dyn FnMut(&mut Self, String) -> Result<()>) -> Result<()> {
        self.list(*b"{}", &mut |json| {
            let key = json.string()?;
            json.expect(b':')?;
            member(json, key)
        })
    }

    /// An array of at most `limit` whole numbers.
    pub fn integers(&mut self, limit: usize, field: &str) -> Result<Vec<u64>> {
        let mut values = Vec::new();
        self.list(*b"[]", &mut |json| {
            json.peek();
            let digits = std::str::from_utf8(json.run(|byte| byte.is_ascii_digit())).unwrap_or_default();
            let value = digits.parse().ok().filter(|_| values.len() < limit);
            values.push(value.ok_or_else(|| error!(BadFile, "{field} must be at most {limit} whole numbers"))?);
            Ok(())
        })?;
        Ok(values)
    }

    pub fn string(&mut self) -> Result<String> {
        self.expect(b'"')?;
        let mut text = String::new();
        loop {
            let plain = self.run(|byte| byte != b'"' && byte != b'\\');
            text.push_str(std::str::from_utf8(plain).map_err(|_| self.expected("UTF-8"))?);
            match self.bytes[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'u', ..] => text.extend(self.unicode_escapes()?),
                [b'\\', escape, ..] => {
                    let index = b"\"\\/bfnrt".iter().position(|&known| known == escape);
                    text.push(b"\"\\/\x08\x0c\n\r\t"[index.ok_or_else(|| self.expected("an escape"))?].into());
                    self.at += 2;
                }
                _ => return Err(self.expected("the end of a string")),
            }
        }
        self.at += 1;
        Ok(text)
    }

    /// One `\u` escape, or the two of a surrogate pair.
    fn unicode_escapes(&mut self) -> Result<impl Iterator<Item = char> + use<>> {
        let first = self.code_unit()?;
        let paired = (0xd800..0xdc00).contains(&first) && self.bytes[self.at..].starts_with(b"\\u");
        let second = if paired { Some(self.code_unit()?) } else { None };
        Ok(char::decode_utf16([first].into_iter().chain(second)).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }

    fn code_unit(&mut self) -> Result<u16> {
        let digits = self.bytes.get(self.at + 2..self.at + 6).and_then(|digits| std::str::from_utf8(digits).ok());
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.expected("four hex digits"))?;
        self.at += 6;
        Ok(unit)
    }

    /// Passes over a value of any kind.
    pub fn skip(&mut self, depth: usize) -> Result<()> {
        match self.peek() {
            _ if depth > MAX_DEPTH => Err(error!(BadFile, "the header's JSON nests past the limit of {MAX_DEPTH}")),
            Some(b'{') => self.object(&mut |json, _| json.skip(depth + 1)),
            Some(b'[') => self.list(*b"[]", &mut |json| json.skip(depth + 1)),
            Some(b'"') => self.string().map(drop),
            _ => match self.run(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) {
                [] => Err(self.expected("a value")),
                _ => Ok(()),
            },
        }
    }

    /// Checks that only padding is left.
    pub fn end(&mut self) -> Result<()> {
        self.run(|byte| byte == 0 || byte.is_ascii_whitespace());
        if self.at == self.bytes.len() { Ok(()) } else { Err(self.expected("its end")) }
    }
}
