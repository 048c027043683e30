//! A scenario's text as a tree of statements, and the words of one statement.

use std::fmt;

/// What is wrong with a scenario, and where.
#[derive(Debug)]
pub struct Mistake(String);

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub type Result<T = ()> = std::result::Result<T, Mistake>;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u32,
    pub text: &'a str,
}

impl Line<'_> {
    pub fn mistake(self, what: impl fmt::Display) -> Mistake {
        Mistake(format!("line {} of the scenario, `{}`: {what}", self.number, self.text.trim()))
    }

    fn indent(self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }
}

/// A line, and the lines that are indented under it.
pub struct Statement<'a> {
    pub words: Words<'a>,
    pub body: Vec<Statement<'a>>,
}

/// Each part has an indentation of its own. Blank lines around a part are not counted.
pub fn parse<'a>(parts: &[&'a str]) -> Result<Vec<Statement<'a>>> {
    let (mut statements, mut numbers) = (Vec::new(), 1..);
    for part in parts {
        let mut lines = Vec::new();
        for (text, number) in part.trim_start_matches('\n').trim_end().lines().zip(&mut numbers) {
            lines.push(Words::of(Line { number, text })?);
        }
        lines.retain(|words| !words.left.is_empty());
        statements.extend(block(&lines)?);
    }
    Ok(statements)
}

fn block<'a>(mut lines: &[Words<'a>]) -> Result<Vec<Statement<'a>>> {
    let mut statements = Vec::new();
    let Some(indent) = lines.first().map(|first| first.line.indent()) else {
        return Ok(statements);
    };
    while let Some(words) = lines.split_off_first() {
        if words.line.indent() != indent {
            return Err(words.line.mistake("its indentation matches no line above it"));
        }
        let deeper = lines.iter().take_while(|it| it.line.indent() > indent).count();
        statements.push(Statement { words: words.clone(), body: block(&lines[..deeper])? });
        lines = &lines[deeper..];
    }
    Ok(statements)
}

/// The words of a line that nothing has yet taken.
#[derive(Clone)]
pub struct Words<'a> {
    pub line: Line<'a>,
    left: Vec<String>,
}

impl<'a> Words<'a> {
    pub fn of(line: Line<'a>) -> Result<Self> {
        let left = shlex::split(line.text).ok_or_else(|| line.mistake("a quote is not closed"))?;
        Ok(Self { line, left })
    }

    /// Other words that count as this line.
    pub fn instead(&self, words: &[&str]) -> Self {
        Self { line: self.line, left: words.iter().map(|&word| word.into()).collect() }
    }

    /// Takes every word that `pick` makes something of.
    pub fn all<T>(&mut self, pick: impl Fn(&str) -> Option<T>) -> Vec<T> {
        std::iter::from_fn(|| self.first(&pick)).collect()
    }

    /// Takes the first word that `pick` makes something of.
    pub fn first<T>(&mut self, pick: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (at, picked) =
            self.left.iter().enumerate().find_map(|(at, it)| Some((at, pick(it)?)))?;
        self.left.remove(at);
        Some(picked)
    }

    pub fn next(&mut self, what: &str) -> Result<String> {
        self.first(|word| Some(word.into()))
            .ok_or_else(|| self.line.mistake(format!("it needs {what}")))
    }

    /// The `NAME` of `NAME = ...`.
    pub fn target(&mut self) -> Option<String> {
        (self.left.get(1)? == "=").then(|| self.left.drain(..2).next())?
    }

    pub fn flag(&mut self, flag: &str) -> bool {
        self.first(|word| (word == flag).then_some(())).is_some()
    }

    /// The `VALUE` of `key=VALUE`.
    pub fn option(&mut self, key: &str) -> Option<String> {
        self.first(|word| Some(word.strip_prefix(key)?.strip_prefix('=')?.into()))
    }

    pub fn number(&mut self, key: &str) -> Result<Option<i64>> {
        self.option(key).map(|value| self.parse_number(&value)).transpose()
    }

    pub fn time(&mut self, key: &str) -> Result<Option<u64>> {
        self.option(key).map(|value| self.parse_time(&value)).transpose()
    }

    pub fn next_number(&mut self, what: &str) -> Result<i64> {
        self.next(what).and_then(|word| self.parse_number(&word))
    }

    pub fn parse_number(&self, word: &str) -> Result<i64> {
        let number = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).map(u64::cast_signed),
            None => word.parse(),
        };
        number.map_err(|_| self.line.mistake(format!("`{word}` is not a whole number")))
    }

    pub fn parse_time(&self, word: &str) -> Result<u64> {
        let units = [("ns", 1), ("us", 1_000), ("ms", 1_000_000), ("s", 1_000_000_000)];
        let in_unit = |(unit, ns)| word.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(ns);
        let time = (word == "never").then_some(super::schedule::NEVER);
        time.or(units.into_iter().find_map(in_unit)).ok_or_else(|| {
            self.line.mistake(format!("`{word}` is no time; write 5ns, 5us, 5ms, 5s or never"))
        })
    }

    /// Fails if a word was not understood.
    pub fn finish(&self) -> Result {
        match self.left.first() {
            Some(word) => {
                Err(self.line.mistake(format!("`{word}` is unknown, or has no place here")))
            }
            None => Ok(()),
        }
    }
}
