//! Text with wildcards and policy variables.

use super::error::{PolicyError, malformed};
use super::key::{Fact, Facts, Key};

/// `?` and `*`, as two bytes that UTF-8 never uses.
const ANY_CHAR: u8 = 0xfe;
const ANY_TEXT: u8 = 0xff;

#[derive(Clone, Debug, Default)]
pub struct Pattern {
    tokens: Vec<u8>,
    /// How many come before the first wildcard. That is usually most or all, and they are compared in one step.
    plain: usize,
}

impl Pattern {
    pub fn wildcards(text: &str) -> Self {
        let mut pattern = Self::default();
        pattern.push(text, true);
        pattern
    }

    fn push(&mut self, text: &str, wildcards: bool) {
        self.extend(text.bytes().map(|byte| match byte {
            b'*' if wildcards => ANY_TEXT,
            b'?' if wildcards => ANY_CHAR,
            byte => byte,
        }));
    }

    fn extend(&mut self, tokens: impl Iterator<Item = u8>) {
        self.tokens.extend(tokens);
        self.plain += self.tokens[self.plain..].iter().take_while(|token| !is_wildcard(**token)).count();
    }

    pub fn matches(&self, text: &str) -> bool {
        let (plain, rest) = self.tokens.split_at(self.plain);
        text.as_bytes().starts_with(plain) && matches(rest, &text[self.plain..])
    }

    /// An ARN's six parts are matched one by one, so a wildcard for the region cannot swallow the account.
    pub fn matches_arn(&self, arn: &str) -> bool {
        let parts = || self.tokens.splitn(6, |token| *token == b':');
        if self.plain == self.tokens.len() || parts().count() < 6 {
            return self.matches(arn);
        }
        let mut texts = arn.splitn(6, ':');
        parts().all(|part| texts.next().is_some_and(|text| matches(part, text)))
    }

    /// For a pattern without wildcards.
    pub fn equals_ignoring_case(&self, text: &str) -> bool {
        if text.is_ascii() {
            return self.tokens.eq_ignore_ascii_case(text.as_bytes());
        }
        String::from_utf8_lossy(&self.tokens).to_lowercase() == text.to_lowercase()
    }
}

fn is_wildcard(token: u8) -> bool {
    matches!(token, ANY_CHAR | ANY_TEXT)
}

/// Only the latest `*` is ever retried, so this takes at most `tokens.len() * text.len()` steps, and no stack.
fn matches(tokens: &[u8], text: &str) -> bool {
    let next_char = |at: usize| text.ceil_char_boundary(at + 1);
    let next_fit = |token: u8, from: usize| {
        from + text.as_bytes()[from..].iter().take_while(|byte| **byte != token && !is_wildcard(token)).count()
    };
    let (mut token_at, mut text_at, mut retry) = (0, 0, None);
    while let Some(byte) = text.as_bytes().get(text_at) {
        (token_at, text_at) = match (tokens.get(token_at), &mut retry) {
            (Some(wanted), _) if wanted == byte => (token_at + 1, text_at + 1),
            (Some(&ANY_CHAR), _) => (token_at + 1, next_char(text_at)),
            (Some(&ANY_TEXT), _) if token_at + 1 == tokens.len() => return true,
            (Some(&ANY_TEXT), retry) => *retry.insert((token_at + 1, text_at)),
            (_, Some((after_star, swallowed))) => {
                *swallowed = next_fit(tokens[*after_star], next_char(*swallowed));
                (*after_star, *swallowed)
            }
            (_, None) => return false,
        };
    }
    tokens[token_at..].iter().all(|token| *token == ANY_TEXT)
}

/// Which characters are special in a policy's text.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub wildcards: bool,
    /// Only version 2012-10-17 has variables.
    pub variables: bool,
}

/// A pattern that may have variables to fill in.
#[derive(Clone, Debug, Default)]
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
        let mut template = Self::default();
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

    /// False if a variable has no value: then the template matches nothing.
    pub fn passes(&self, facts: Facts<'_>, test: impl FnOnce(&Pattern) -> bool) -> bool {
        if self.rest.is_empty() { test(&self.head) } else { self.fill(facts).is_some_and(|pattern| test(&pattern)) }
    }

    fn fill(&self, facts: Facts<'_>) -> Option<Pattern> {
        let mut pattern = self.head.clone();
        for (Variable { key, default }, after) in &self.rest {
            let value = facts.single_value(key).or_else(|| facts.tag_values(key).next()).map(Fact::text);
            // A caller's own text is never a wildcard.
            pattern.push(value.as_deref().or(default.as_deref())?, false);
            pattern.extend(after.tokens.iter().copied());
        }
        Some(pattern)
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
