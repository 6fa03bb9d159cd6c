//! Text with wildcards and policy variables.

use std::borrow::Cow;

use super::error::{PolicyError, malformed};
use super::key::{Facts, Key};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Token {
    Byte(u8),
    /// `?`
    AnyChar,
    /// `*`
    AnyText,
}

#[derive(Clone, Debug, Default)]
pub struct Pattern(Vec<Token>);

impl Pattern {
    pub fn wildcards(text: &str) -> Self {
        let mut pattern = Self::default();
        pattern.push(text, true);
        pattern
    }

    fn push(&mut self, text: &str, wildcards: bool) {
        self.0.extend(text.bytes().map(|byte| match byte {
            b'*' if wildcards => Token::AnyText,
            b'?' if wildcards => Token::AnyChar,
            byte => Token::Byte(byte),
        }));
    }

    pub fn matches(&self, text: &str) -> bool {
        matches(&self.0, text)
    }

    /// An ARN's six parts are matched one by one, so a wildcard for the region cannot swallow the account.
    pub fn matches_arn(&self, arn: &str) -> bool {
        let parts = || self.0.splitn(6, |token| *token == Token::Byte(b':'));
        if parts().count() < 6 {
            return self.matches(arn);
        }
        let mut texts = arn.splitn(6, ':');
        parts().all(|part| texts.next().is_some_and(|text| matches(part, text)))
    }

    /// For a pattern without wildcards.
    pub fn equals_ignoring_case(&self, text: &str) -> bool {
        let bytes = self.0.iter().filter_map(|token| if let Token::Byte(byte) = token { Some(*byte) } else { None });
        if text.is_ascii() {
            return bytes.map(|byte| byte.to_ascii_lowercase()).eq(text.bytes().map(|byte| byte.to_ascii_lowercase()));
        }
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).to_lowercase() == text.to_lowercase()
    }
}

/// Only the latest `*` is ever retried, so this takes at most `tokens.len() * text.len()` steps, and no stack.
fn matches(tokens: &[Token], text: &str) -> bool {
    let next_char = |at: usize| text.ceil_char_boundary(at + 1);
    let (mut token_at, mut text_at, mut retry) = (0, 0, None);
    while let Some(byte) = text.as_bytes().get(text_at) {
        (token_at, text_at) = match (tokens.get(token_at), &mut retry) {
            (Some(Token::Byte(wanted)), _) if wanted == byte => (token_at + 1, text_at + 1),
            (Some(Token::AnyChar), _) => (token_at + 1, next_char(text_at)),
            (Some(Token::AnyText), _) if token_at + 1 == tokens.len() => return true,
            (Some(Token::AnyText), retry) => *retry.insert((token_at + 1, text_at)),
            (_, Some((after_star, swallowed))) => {
                *swallowed = next_char(*swallowed);
                (*after_star, *swallowed)
            }
            (_, None) => return false,
        };
    }
    tokens[token_at..].iter().all(|token| *token == Token::AnyText)
}

/// Which characters are special in a policy's text.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub wildcards: bool,
    /// Only version 2012-10-17 has variables.
    pub variables: bool,
}

/// A pattern that may have variables to fill in.
#[derive(Clone, Debug)]
pub struct Template {
    head: Pattern,
    /// Each variable, and the text after it.
    rest: Vec<(Variable, Pattern)>,
}

#[derive(Clone, Debug)]
struct Variable {
    key: Key,
    default: Option<String>,
}

impl Template {
    pub fn parse(mut text: &str, syntax: Syntax) -> Result<Self, PolicyError> {
        let mut template = Self::from(Pattern::default());
        while let Some((before, after)) = text.split_once("${").filter(|_| syntax.variables) {
            let (inside, after) =
                after.split_once('}').ok_or_else(|| malformed(format!("a variable in {text:?} is not closed")))?;
            template.tail().push(before, syntax.wildcards);
            match inside {
                "*" | "?" | "$" => template.tail().push(inside, false),
                _ => template.rest.push((Variable::parse(inside)?, Pattern::default())),
            }
            text = after;
        }
        template.tail().push(text, syntax.wildcards);
        Ok(template)
    }

    fn tail(&mut self) -> &mut Pattern {
        self.rest.last_mut().map_or(&mut self.head, |(_, pattern)| pattern)
    }

    /// `None` if a variable has no value: then the template matches nothing.
    pub fn fill(&self, facts: Facts<'_>) -> Option<Cow<'_, Pattern>> {
        let mut pattern = Cow::Borrowed(&self.head);
        for (variable, after) in &self.rest {
            let value = facts.values(&variable.key).next().map(|fact| fact.text());
            // A caller's own text is never a wildcard.
            pattern.to_mut().push(value.as_deref().or(variable.default.as_deref())?, false);
            pattern.to_mut().0.extend(&after.0);
        }
        Some(pattern)
    }
}

impl From<Pattern> for Template {
    fn from(head: Pattern) -> Self {
        Self { head, rest: Vec::new() }
    }
}

impl Variable {
    /// `key`, or `key, 'default'`.
    fn parse(text: &str) -> Result<Self, PolicyError> {
        let (name, default) = text.split_once(',').map_or((text, None), |(name, default)| (name, Some(default)));
        let unquote = |default: &str| {
            let inside = default.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
            inside.map(str::to_owned).ok_or_else(|| malformed(format!("the default in {text:?} needs single quotes")))
        };
        match Key::parse(name.trim())? {
            Key::TagKeys => Err(malformed(format!("{name:?} has several values, so it cannot be a variable"))),
            key => Ok(Self { key, default: default.map(unquote).transpose()? }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn by_definition(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['*', rest @ ..] => (0..=text.len()).any(|skipped| by_definition(rest, &text[skipped..])),
            [first, rest @ ..] => {
                text.first().is_some_and(|char| *first == '?' || first == char) && by_definition(rest, &text[1..])
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn matching_agrees_with_the_definition(pattern in "[aéè*?]{0,6}", text in "[aéè*]{0,6}") {
            let chars = |text: &str| text.chars().collect::<Vec<_>>();
            let expected = by_definition(&chars(&pattern), &chars(&text));
            prop_assert_eq!(Pattern::wildcards(&pattern).matches(&text), expected);
        }
    }

    #[test]
    fn a_pattern_that_defeats_backtracking_still_ends() {
        assert!(!Pattern::wildcards(&format!("{}b", "*a".repeat(500))).matches(&"a".repeat(1000)));
    }
}
