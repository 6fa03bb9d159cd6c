//! Seeded property tests of the two parsers and the three encoders.

mod encoding;
mod exercise;
mod parsing;

use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

/// Text that a message may hold, rich in what the codecs must escape.
fn legal_text(rng: &mut SmallRng) -> String {
    const AWKWARD: [&str; 24] = [
        "\t", "\n", "\r", "\r\n", " ", "\"", "'", "\\", "&", "&amp;", "<", ">", "]]>", "+", "%", "%41", "=", ".", "{",
        "[", "\u{85}", "\u{2028}", "\u{FEFF}", "\u{FFFD}",
    ];
    const RANGES: [(char, char); 4] =
        [(' ', '\u{7F}'), ('\u{80}', '\u{D7FF}'), ('\u{E000}', '\u{FFFD}'), ('\u{10000}', char::MAX)];
    let piece = |rng: &mut SmallRng| match rng.random_range(0..10) {
        0..5 => AWKWARD.choose(rng).unwrap().to_string(),
        // The encoders look for special bytes a block at a time.
        5 => "x".repeat(rng.random_range(1..300)),
        _ => RANGES.choose(rng).map(|(first, last)| rng.random_range(*first..=*last)).unwrap().to_string(),
    };
    (0..rng.random_range(1..6)).map(|_| piece(rng)).collect()
}
