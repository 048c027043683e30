//! Functions' names as people say them: no return type, template arguments or parameters.

use super::folders::in_python_library;
use crate::trace::{Frame, Language, components};

/// `clblast::Gemm`, or `pyopencl.array.Array.get` with the module that the file's path implies.
pub(super) fn readable(frame: &Frame) -> Option<String> {
    let name = frame.function.as_deref()?;
    let name = match frame.language {
        Language::Python => python(frame.file.as_deref().unwrap_or_default(), name),
        _ => native(name),
    };
    Some(name).filter(|name| !name.is_empty())
}

/// Whether a library means the function to be called, as far as its name tells.
pub(super) fn is_public(name: &str) -> bool {
    name.split([':', '.']).all(|part| {
        let is_special = part.starts_with("__") && part.ends_with("__");
        let is_inner = part.starts_with(['_', '<', '{']) || part.starts_with("operator()");
        is_special || !is_inner && !matches!(part, "detail" | "impl" | "internal")
    })
}

/// A Python closure has no name to call it by, so the module or class in which it was made stands
/// for it.
pub(super) fn without_closure(name: &str) -> &str {
    let maker = name.split_once(".<locals>.").and_then(|(maker, _)| maker.rsplit_once('.'));
    maker.map_or(name, |(scope, _)| scope)
}

fn python(file: &str, function: &str) -> String {
    let parts = components(file);
    let packages = parts.iter().rposition(|it| matches!(*it, "site-packages" | "dist-packages"));
    let depth = match (packages, in_python_library(&parts.join("/"))) {
        (Some(folder), _) => parts.len() - folder - 1,
        (None, Some((_, within))) => within.split('/').count(),
        (None, None) => usize::from(!file.starts_with('<')),
    };
    let module =
        parts[parts.len().saturating_sub(depth)..].iter().map(|part| part.trim_end_matches(".py"));
    // A package hands out what its inner modules define, such as `_sorting` or `dpnp_iface`.
    let inner = format!("{}_", module.clone().next().unwrap_or_default());
    let is_inner = |part: &str| part.starts_with('_') || part.starts_with(&inner);
    let shown = module.enumerate().filter(|(at, part)| *at == 0 || !is_inner(part));
    let mut names = Vec::from_iter(shown.map(|(_, part)| part).chain([function]));
    names.dedup();
    names.join(".")
}

/// From a demangled C++ or Rust name.
fn native(name: &str) -> String {
    let unwritten = ["(anonymous namespace)::", "_V1::", "__1::", "__cxx11::"];
    let name = unwritten.iter().fold(name.to_owned(), |name, scope| name.replace(scope, ""));
    // Rust writes a method as `<Type as Trait>::method`.
    let (mut bare, mut rest) = (String::new(), name.as_str());
    if name.starts_with('<') {
        let (inside, after) = bracketed(&name);
        (bare, rest) = (path(inside.split(" as ").next().unwrap_or(inside)), after);
    }
    bare + &path(rest)
}

fn path(mut rest: &str) -> String {
    let mut bare = String::new();
    while let Some(next) = rest.chars().next() {
        let is_operator = bare == "operator" || bare.ends_with("::operator");
        match next {
            _ if is_operator && !next.is_alphanumeric() && next != '_' => {
                let sign = rest.trim_start();
                let end = sign.char_indices().skip(1).find(|&(at, it)| {
                    matches!(it, '(' | ' ') || it == '<' && (at > 1 || !sign.starts_with('<'))
                });
                let end = end.map_or(sign.len(), |(at, _)| at);
                bare.extend(sign.starts_with(char::is_alphabetic).then_some(' '));
                bare += &sign[..end];
                return bare;
            }
            '<' | '[' => {
                rest = bracketed(rest).1;
                rest = rest.strip_prefix("::").filter(|_| bare.ends_with("::")).unwrap_or(rest);
            }
            '{' => {
                let (inside, after) = bracketed(rest);
                let word = inside.trim_start_matches('{').split(['(', '#', '}']).next();
                bare += &format!("{{{}}}", word.unwrap_or_default());
                rest = after;
            }
            '(' => {
                let after = bracketed(rest).1;
                rest = after.strip_prefix(" const").unwrap_or(after);
                // A lambda follows the parameters of the function around it.
                if !rest.starts_with("::") && !bare.is_empty() {
                    break;
                }
            }
            // What came before was the return type.
            ' ' => (bare, rest) = (String::new(), &rest[1..]),
            _ => {
                bare.extend((!matches!(next, '&' | '*')).then_some(next));
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    bare.trim_end_matches("::").into()
}

/// What lies inside the bracket that a text begins with, and what follows it.
fn bracketed(text: &str) -> (&str, &str) {
    let pairs = [('<', '>'), ('(', ')'), ('[', ']'), ('{', '}')];
    let (open, close) = pairs.into_iter().find(|it| text.starts_with(it.0)).unwrap_or(pairs[0]);
    let mut depth = 0;
    for (at, character) in text.char_indices() {
        let is_arrow = character == '>' && text[..at].ends_with('-');
        depth += i32::from(character == open) - i32::from(character == close && !is_arrow);
        if depth == 0 {
            return (&text[1..at], &text[at + 1..]);
        }
    }
    (&text[1..], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn native_names_lose_types_and_parameters() {
        for (whole, bare) in [
            ("clblast::StatusCode clblast::Gemm<float>(clblast::Layout, float)", "clblast::Gemm"),
            ("clblast::Xgemm<float>::DoGemm(unsigned long)", "clblast::Xgemm::DoGemm"),
            ("std::vector<int, std::allocator<int> > load<int>(char const*)", "load"),
            ("gmx::(anonymous namespace)::go(int) [clone .cold]", "gmx::go"),
            ("sycl::_V1::queue::wait()", "sycl::queue::wait"),
            ("Stream::sync(int) const", "Stream::sync"),
            ("vec<float>& vec<float>::operator=<x>(expression<x> const&)", "vec::operator="),
            (
                "cl::KernelFunctor<cl::Buffer>::operator()(cl::Buffer)",
                "cl::KernelFunctor::operator()",
            ),
            ("std::ostream& lib::operator<< <float>(std::ostream&)", "lib::operator<<"),
            ("lib::scalar<float>::operator float() const", "lib::scalar::operator float"),
            ("run(int)::{lambda(int)#1}::operator()(int) const", "run::{lambda}::operator()"),
            ("decltype (f()) lib::call<F>(F)", "lib::call"),
            ("lib::name[abi:cxx11]()", "lib::name"),
            ("<ocl::Buffer<T> as core::ops::Drop>::drop", "ocl::Buffer::drop"),
            ("app::run::<fn() -> u8>::{{closure}}", "app::run::{closure}"),
            ("operators::add(int)", "operators::add"),
            ("é<(", "é"),
        ] {
            assert_eq!(native(whole), bare);
        }
    }

    #[test]
    fn python_names_have_their_modules() {
        let packages = "/v/lib/python3.12/site-packages";
        for (file, function, name) in [
            ("pyopencl/array.py", "Array.get", "pyopencl.array.Array.get"),
            ("pyopencl/__init__.py", "enqueue_copy", "pyopencl.enqueue_copy"),
            ("openmm/openmm.py", "Context.getState", "openmm.Context.getState"),
            ("dpnp/dpnp_array.py", "dpnp_array.__add__", "dpnp.dpnp_array.__add__"),
            ("dpnp/dpnp_iface_arraycreation.py", "zeros", "dpnp.zeros"),
            ("dpctl/tensor/_sorting.py", "sort", "dpctl.tensor.sort"),
        ] {
            assert_eq!(python(&format!("{packages}/{file}"), function), name);
        }
        assert_eq!(python("/home/ada/helpers.py", "launch"), "helpers.launch");
        for file in ["<string>", ".", "a/.."] {
            assert_eq!(python(file, "launch"), "launch");
        }
    }
}
