use super::*;

/// What dpnp 0.20 gives the driver.
const ADD: &str = "_ZTSN4sycl3_V16detail19__pf_kernel_wrapperIN4dpnp6tensor7kernels3add18add_strided_kernelIfffNS4_12offset_utils27ThreeOffsets_StridedIndexerEEEEE";
const REDUCE: &str = "_ZTSN4dpnp6tensor7kernels24custom_reduction_wrapperINS1_37reduction_over_group_with_atomics_krnIffNS0_10sycl_utils7MaximumIfEENS0_12offset_utils26TwoOffsets_CombinedIndexerINS7_16Strided1DIndexerENS7_11NoOpIndexerEEESA_EEEE";

fn kernels(texts: &[&str]) -> Vec<Name> {
    texts.iter().map(|&text| Name { text: text.into(), kind: Kind::Kernel }).collect()
}

/// Each must also mean itself when it is typed, in any of its forms.
#[track_caller]
fn shown(texts: &[&str]) -> Vec<String> {
    let names = kernels(texts);
    let spellings = Spellings::among(&names);
    for name in &names {
        for form in [spellings.shown(name), spellings.readable(name), &name.text] {
            assert_eq!(spellings.matching(form), Matches { names: vec![name], whole: true });
        }
    }
    names.iter().map(|name| spellings.shown(name).into()).collect()
}

fn meant(texts: &[&str], typed: &str) -> Vec<usize> {
    let names = kernels(texts);
    let spellings = Spellings::among(&names);
    let found = spellings.matching(typed).names;
    (0..names.len()).filter(|&index| found.contains(&&names[index])).collect()
}

#[test]
fn a_cpp_kernel_goes_by_its_own_name_without_wrappers() {
    assert_eq!(
        shown(&[ADD, REDUCE, "_Z4blurPfi", "f", "_Z9x"]),
        ["add_strided_kernel", "reduction_over_group_with_atomics_krn", "blur", "f", "_Z9x"]
    );
    let lambda = "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE0_clES2_EUlNS0_2idILi1EEEE_";
    let local = "_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E10vector_add";
    assert_eq!(shown(&[lambda, local]), ["main::lambda#2::lambda#1", "vector_add"]);
}

#[test]
fn kernels_of_one_name_keep_what_tells_them_apart() {
    let [unsigned, mixed] = ["Ijjj", "Ifdd"].map(|types| ADD.replace("Ifff", types));
    assert_eq!(
        shown(&[ADD, &unsigned, &mixed]).join(" ").replace("add_strided_kernel", ""),
        "<float,float,…> <uint,…> <float,double,…>"
    );
    assert_eq!(
        shown(&[REDUCE, &REDUCE.replace("Maximum", "Minimum")])[1],
        "reduction_over_group_with_atomics_krn<…,Minimum,…>"
    );
    assert_eq!(shown(&["_ZTSN1a1k3runE", "_ZTSN1b1k3runE"]), ["a::k::run", "b::k::run"]);
    assert_eq!(shown(&["_Z3addPf", "_Z3addPi", "add"]), ["add(float*)", "add(int*)", "add"]);
    assert_eq!(
        shown(&["_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4stepEE", "_ZTS4step"]),
        ["__pf_kernel_wrapper<step>", "step"]
    );
    assert_eq!(shown(&["_ZTS4step", "step"]), ["_ZTS4step", "step"]);
}

#[test]
fn long_names_that_differ_in_the_middle_are_cut_apart() {
    let long = |middle| format!("{}_{middle}_{}", "generated".repeat(5), "kernel".repeat(7));
    let cut = shown(&[&long("forward"), &long("backward")]);
    assert_eq!(cut[0], "generatedgen…edgenerated_forward_kerne…kernelkernel");
    assert!(cut[1].contains("backward"), "{cut:?}");
}

#[test]
fn a_demangled_name_is_qualified_if_a_transfer_has_it() {
    let mut names = kernels(&["_ZTSN3lib4fillE"]);
    names.push(Name { text: "fill".into(), kind: Kind::Fill });
    let spellings = Spellings::among(&names);
    assert_eq!([0, 1].map(|at| spellings.shown(&names[at])), ["kernel:fill", "transfer:fill"]);
    assert_eq!([0, 1].map(|at| spellings.key(&names[at])), ["_ZTSN3lib4fillE", "fill"]);
    assert_eq!(spellings.matching("fill").names.len(), 2);
}

#[test]
fn a_name_that_would_demangle_to_gigabytes_stays_as_it_is() {
    let digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY".chars();
    let doubling = String::from_iter(digits.map(|it| format!("S_IS{it}_S{it}_E")));
    let name = &kernels(&[&format!("_Z1f1PIiiE{doubling}")])[0];
    assert_eq!(Spellings::among([name]).demangled(name), None);
}

#[test]
fn a_name_is_found_in_any_case_and_by_any_part() {
    let doubles = ADD.replace("Ifff", "Iddd");
    let all = [ADD, &doubles, REDUCE, "blur", "blur_rows", "Blur", "odd\x1b\n"];
    for (typed, expected) in [
        ("blur", &[3][..]),
        ("BLUR", &[3, 5]),
        ("kernel `Blur`", &[5]),
        (" ROWS ", &[4]),
        ("kernel:rows", &[4]),
        ("transfer:rows", &[]),
        ("add_strided", &[0, 1]),
        ("add_strided_kernel<double,...>", &[1]),
        ("add_strided_kernel<float, float, float", &[0]),
        ("sycl_utils::maximum", &[2]),
        ("reduction_over_group_with_atomics_krn<…,Maximum,…>", &[2]),
        ("reduction_over_group_with_atomics_krn<…,Minimum,…>", &[]),
        (r"odd\u{1b}\n", &[6]),
        ("", &[]),
        ("…", &[]),
    ] {
        assert_eq!(meant(&all, typed), expected, "{typed}");
    }
}
