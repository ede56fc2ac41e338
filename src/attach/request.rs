//! A tool's request: strings that each end in NUL.
//!
//! | version | strings |
//! | --- | --- |
//! | 1 | `1`, the operation, and exactly three arguments |
//! | 2 | `2`, the size of the rest in bytes, the operation with any options after a space, and any number of arguments |
#![forbid(unsafe_code)]

use std::io::{BufRead, Read};

/// The limits of the protocol, in bytes: on a string of version 1, and on the whole of version 2.
const LONGEST_STRING: usize = 1024;
const LARGEST_BODY: usize = 256 << 10;

#[derive(Debug, PartialEq, Eq)]
pub struct Request {
    pub operation: String,
    pub arguments: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    #[error("the request is not in version 1 or 2 of the attach protocol")]
    Version,
    #[error("the request is incomplete")]
    Incomplete,
    #[error("the request's size is not a number")]
    Size,
    #[error("the request is too large: the limit is {0} bytes")]
    TooLarge(usize),
    #[error("the request is not UTF-8")]
    Encoding,
}

impl Request {
    /// Reads no further than the request's end, since the client keeps its side open.
    pub fn read(input: &mut impl BufRead) -> Result<Request, RequestError> {
        let mut strings = Vec::new();
        match read_string(input, 1).as_deref() {
            Ok("1") => {
                for _ in 0..4 {
                    strings.push(read_string(input, LONGEST_STRING)?);
                }
            }
            Ok("2") => {
                let size: usize = read_string(input, LONGEST_STRING)?.parse().map_err(|_| RequestError::Size)?;
                if size > LARGEST_BODY {
                    return Err(RequestError::TooLarge(LARGEST_BODY));
                }
                let mut body = input.take(size as u64);
                // The only option asks for streamed output, which `getversion` does not offer.
                let named = read_string(&mut body, size)?;
                strings.push(named.split(' ').next().unwrap_or_default().to_owned());
                while body.limit() > 0 {
                    strings.push(read_string(&mut body, size)?);
                }
            }
            Err(RequestError::Incomplete) => return Err(RequestError::Incomplete),
            _ => return Err(RequestError::Version),
        }
        Ok(Request { operation: strings.remove(0), arguments: strings })
    }

    /// An argument that was left out is empty.
    pub fn argument(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", String::as_str)
    }
}

fn read_string(input: &mut impl BufRead, longest: usize) -> Result<String, RequestError> {
    let mut bytes = Vec::new();
    input.take(longest as u64 + 1).read_until(0, &mut bytes).map_err(|_| RequestError::Incomplete)?;
    match bytes.pop() {
        Some(0) => String::from_utf8(bytes).map_err(|_| RequestError::Encoding),
        Some(_) if bytes.len() == longest => Err(RequestError::TooLarge(longest)),
        _ => Err(RequestError::Incomplete),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` stands for NUL.
    fn read(text: &str) -> Result<Vec<String>, RequestError> {
        let request = Request::read(&mut text.replace('|', "\0").as_bytes())?;
        Ok([vec![request.operation], request.arguments].concat())
    }

    #[test]
    fn both_versions_are_read_to_their_end() {
        assert_eq!(read("1|load|instrument||é|more").unwrap(), ["load", "instrument", "", "é"]);
        assert_eq!(read("2|24|jcmd streaming=1|GC.run|more").unwrap(), ["jcmd", "GC.run"]);
        assert_eq!(read(&format!("1|jcmd|{}|||", "x".repeat(1024))).unwrap()[1].len(), 1024);
    }

    #[test]
    fn a_bad_request_is_refused_for_its_fault() {
        for (text, error) in [
            ("", RequestError::Incomplete),
            ("1|jcmd|help||", RequestError::Incomplete),
            ("2|0|", RequestError::Incomplete),
            ("2|7|jcmd|help|", RequestError::Incomplete),
            ("2|99|jcmd|help|", RequestError::Incomplete),
            ("3|jcmd||||", RequestError::Version),
            ("GET / HTTP/1.1", RequestError::Version),
            ("2|-1|", RequestError::Size),
            ("2|262145|", RequestError::TooLarge(LARGEST_BODY)),
            (&format!("1|jcmd|{}|||", "x".repeat(1025)), RequestError::TooLarge(LONGEST_STRING)),
        ] {
            assert_eq!(read(text), Err(error), "{text}");
        }
        assert_eq!(Request::read(&mut &b"1\0\xff\0\0\0\0"[..]), Err(RequestError::Encoding));
    }
}
