//! Signing times, in the form `20270102T082731Z`.

use std::fmt;

use jiff::civil::DateTime;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{Timestamp, tz::Offset};

/// 9999-01-01, near the end of four-digit years.
const LAST_SECS: u64 = 253_370_764_800;

#[derive(Clone, Copy)]
pub struct SigningTime {
    pub secs: u64,
    text: [u8; 16],
}

impl SigningTime {
    pub fn at(secs: u64) -> Self {
        let secs = secs.min(LAST_SECS);
        let civil = Offset::UTC.to_datetime(Timestamp::from_second(secs as i64).expect("clamped above"));
        let (century, year) = ((civil.year() / 100) as i8, (civil.year() % 100) as i8);
        let pairs = [century, year, civil.month(), civil.day(), civil.hour(), civil.minute(), civil.second()];
        let mut text = *b"00000000T000000Z";
        for (at, pair) in [0, 2, 4, 6, 9, 11, 13].into_iter().zip(pairs) {
            text[at] += pair as u8 / 10;
            text[at + 1] += pair as u8 % 10;
        }
        Self { secs, text }
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        let text: [u8; 16] = text.try_into().ok()?;
        let shaped = text.iter().enumerate().all(|(at, byte)| match at {
            8 => *byte == b'T',
            15 => *byte == b'Z',
            _ => byte.is_ascii_digit(),
        });
        if !shaped {
            return None;
        }
        let pair = |at: usize| ((text[at] - b'0') * 10 + (text[at + 1] - b'0')) as i8;
        let year = i16::from(pair(0)) * 100 + i16::from(pair(2));
        let civil = DateTime::new(year, pair(4), pair(6), pair(9), pair(11), pair(13), 0).ok()?;
        let secs = Offset::UTC.to_timestamp(civil).ok()?.as_second().try_into().ok()?;
        Some(Self { secs, text })
    }

    /// A `Date` header may also hold HTTP's own form.
    pub fn parse_date_header(text: &[u8]) -> Option<Self> {
        Self::parse(text).or_else(|| {
            let timestamp = DateTimeParser::new().parse_timestamp(text).ok()?;
            timestamp.as_second().try_into().ok().map(Self::at)
        })
    }

    /// The date, as a credential's scope holds it.
    pub fn day(&self) -> &str {
        &self.as_str()[..8]
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.text).expect("digits, T and Z")
    }
}

impl fmt::Display for SigningTime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
