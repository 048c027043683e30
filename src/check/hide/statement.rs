//! A checksum of the statement that makes a call. It stays the same when the statement moves, is
//! laid out anew or gets a comment, and whichever of its lines a compiler names.

use crate::trace::Language;

/// How far a statement is followed in each direction.
const MOST_LINES: usize = 16;

/// `None` if there is no code on that line, which counts from 1.
pub fn checksum(lines: &[String], line: u32, language: Language) -> Option<u32> {
    let at = (line as usize).checked_sub(1).filter(|&at| at < lines.len())?;
    let code = |index: usize| code(&lines[index], language);
    let opens = |code: &str| code.matches('(').count() as i64 - code.matches(')').count() as i64;
    let ends_statement = |code: &str| code.ends_with([';', '{', '}']);

    let (mut first, mut open, mut most_open) = (at, 0, 0);
    for index in (at.saturating_sub(MOST_LINES)..at).rev() {
        let code = code(index);
        if ends_statement(&code) {
            break;
        }
        open += opens(&code);
        if open > most_open {
            (first, most_open) = (index, open);
        }
    }
    let (mut text, mut open) = (String::new(), 0);
    for index in first..lines.len().min(at + MOST_LINES) {
        let code = code(index);
        open += opens(&code);
        text += &code;
        if index >= at && (open <= 0 || ends_statement(&code)) {
            break;
        }
    }
    let text = text.trim_matches(['{', '}']);
    (!text.is_empty()).then(|| crc32fast::hash(text.as_bytes()))
}

/// A line without its comments and spaces.
fn code(line: &str, language: Language) -> String {
    let mut parts = Vec::new();
    if language == Language::Python {
        parts.extend(line.split('#').next());
    } else {
        let mut pieces = line.split("//").next().unwrap_or_default().split("/*");
        parts.extend(pieces.next());
        parts.extend(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1)));
    }
    parts.into_iter().flat_map(str::split_whitespace).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str, line: u32, language: Language) -> u32 {
        checksum(&Vec::from_iter(text.lines().map(String::from)), line, language).unwrap()
    }

    #[test]
    fn layout_comments_and_neighbours_do_not_count() {
        let c = |text, line| of(text, line, Language::Native);
        let plain = c("CHECK(read(q, f(a), 0));", 1);
        let split = "other(x);\n\tCHECK(read(q, /* why */\n  f(a), // (see\n  0));\nnext(y);";
        assert_eq!([2, 3, 4].map(|line| c(split, line)), [plain; 3]);
        assert_eq!(c("run([&] {\nCHECK(read(q,f(a),0));\n});", 2), plain);
        assert_ne!(c("CHECK(read(q, f(b), 0));", 1), plain);

        let python = |text, line| of(text, line, Language::Python);
        let plain = python("copy(q, a // 2)", 1);
        assert_eq!(python("f(x)\ncopy(\n  q,  # known\n  a // 2\n)\ng(y)", 3), plain);
        assert_ne!(python("copy(q, a // 3)", 1), plain);
    }
}
