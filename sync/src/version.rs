use crate::Error;

/// An OpenCL version, parsed from a platform's or device's version string.
///
/// ```
/// use clweave_sync::Version;
/// assert_eq!("OpenCL 1.2 CUDA 11.4.112".parse(), Ok(Version { major: 1, minor: 2 }));
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The 1 of 1.2.
    pub major: u32,
    /// The 2 of 1.2.
    pub minor: u32,
}

impl core::fmt::Display for Version {
    fn fmt(&self, out: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(out, "OpenCL {}.{}", self.major, self.minor)
    }
}

impl core::str::FromStr for Version {
    type Err = Error;

    /// Vendors bend the specified form, so spaces and case are free and anything may follow.
    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let (name, rest) = text.trim_start().split_at_checked("OpenCL".len())?;
            let (major, rest) = leading_number(rest.trim_start())?;
            let (minor, _) = leading_number(rest.strip_prefix('.')?)?;
            name.eq_ignore_ascii_case("OpenCL").then_some(Self { major, minor })
        };
        parse().ok_or_else(|| Error::UnreadableVersion(text.into()))
    }
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{format, string::ToString};

    #[test]
    fn vendors_strings_parse() {
        for (text, major, minor) in [
            ("OpenCL 1.0 ATI-Stream-v2.1 (145)", 1, 0),
            ("OpenCL 1.1 ", 1, 1),
            ("OpenCL 1.1 Mesa 22.3.6", 1, 1),
            ("OpenCL 1.2", 1, 2),
            ("OpenCL 1.2 (Oclgrind 21.10)", 1, 2),
            ("OpenCL 1.2(Sep 20 2014 22:01:02)", 1, 2),
            ("OpenCL 1.2.0", 1, 2),
            ("OpenCL 2.0 Adreno(TM) 640", 2, 0),
            ("OpenCL 2.1 AMD-APP (3513.0)", 2, 1),
            ("OpenCL 2.1 v1.r26p0-01eac0", 2, 1),
            ("OpenCL 3.0 PoCL 3.1+debian  Linux, None+Asserts", 3, 0),
            (" opencl  3.0\n", 3, 0),
            ("OpenCL1.1", 1, 1),
            ("OpenCL 10.11 future", 10, 11),
        ] {
            assert_eq!(text.parse(), Ok(Version { major, minor }), "{text}");
        }
    }

    #[test]
    fn an_unreadable_string_is_quoted() {
        let huge = "OpenCL 99999999999.0";
        for text in ["", "OpenCL", "OpenCL 3", "OpenCL 1.x", "OpenGL 4.6", "1.2", "OpenC核", huge]
        {
            let error = text.parse::<Version>().unwrap_err().to_string();
            assert!(error.contains(&format!("\"{text}\"")), "{error}");
        }
    }
}
