use super::*;
use crate::classfile::assembler::{Builder, counted, words};
use crate::classfile::{Access, Name};

const NONE: Access = Access::empty();

fn outcome(major: u16, rules: FormatRules, build: impl FnOnce(&mut Builder)) -> String {
    let mut builder = Builder::new(major);
    build(&mut builder);
    match ClassFile::parse(&builder.finish(), 61).and_then(|class| class.check_format(rules)) {
        Ok(()) => "ok".into(),
        Err(error) => format!("{}: {}", error.exception_class(), error.message("T", 61)),
    }
}

/// `expected` is `ok`, or a part of the error.
#[track_caller]
fn check(major: u16, expected: &str, build: impl FnOnce(&mut Builder)) {
    let found = outcome(major, FormatRules::default(), build);
    assert!(if expected == "ok" { found == "ok" } else { found.contains(expected) }, "{found}");
}

#[test]
fn versions() {
    check(45, "ok", |b| b.minor = 3);
    check(44, "UnsupportedClassVersionError: T (class file version 44.0) was compiled with an invalid major", |_| {});
    check(62, "only recognizes class file versions up to 61.0", |_| {});
    check(56, "invalid non-zero minor version", |b| b.minor = 1);
    check(60, "preview features for class file version 61.65535", |b| b.minor = 0xffff);
    check(61, "Preview features are not enabled for T", |b| b.minor = 0xffff);
    assert_eq!(outcome(61, FormatRules { preview_major: Some(61), trusted_names: false }, |b| b.minor = 0xffff), "ok");
}

#[test]
fn modules() {
    let module = |b: &mut Builder| {
        b.access = Access::MODULE;
        b.constant(19, &words(&[1]));
    };
    check(53, "NoClassDefFoundError: T is not a class because access_flag ACC_MODULE is set", module);
    check(52, "ClassFormatError: Unknown constant tag 19 in class file T", module);
}

#[test]
fn constants() {
    check(61, "Invalid constant pool index 99", |b| _ = b.constant(8, &words(&[99])));
    check(50, "does not support constant tag 16", |b| _ = b.constant(16, &words(&[1])));
    check(61, "Field \"f\" in class T has illegal signature \"()V\"", |b| _ = b.reference(9, "T.f", "()V"));
    check(61, "Bad method name", |b| _ = b.reference(10, "T.<clinit>", "()V"));
    for (kind, tag, member, expected) in [
        (6, 11, "T.m", "ok"),
        (5, 11, "T.m", "(not a method)"),
        (1, 10, "T.m", "(not a field)"),
        (8, 10, "T.m", "Bad constructor name"),
        (7, 10, "T.<init>", "Bad method name"),
        (10, 10, "T.m", "Bad method handle kind"),
    ] {
        check(61, expected, |b| {
            let member = b.reference(tag, member, "()V");
            b.constant(15, &[vec![kind], words(&[member])].concat());
        });
    }
}

#[test]
fn modified_utf8() {
    for legal in [&b"\xc0\x80"[..], b"\xed\xa0\x80", "é€".as_bytes()] {
        check(61, "ok", |b| _ = b.utf8(legal));
    }
    for illegal in [&b"a\0"[..], b"\x80", b"\xe2\x82", b"\xc1\x81", "😀".as_bytes()] {
        check(61, "Illegal UTF8 string in constant pool in class file T", |b| _ = b.utf8(illegal));
    }
    check(47, "ok", |b| _ = b.utf8(b"\xc1\x81"));
}

#[test]
fn names_and_descriptors() {
    let grammar = super::names::Grammar::Unqualified;
    let is_class_name = |name: Name| grammar.class_or_array(name.0).is_ok();
    let is_field_descriptor = |descriptor: Name| grammar.field_descriptor(descriptor.0).is_ok();
    let is_method_descriptor = |descriptor: Name| grammar.method_descriptor(descriptor.0).is_ok();
    for name in ["a", "a/b-c", "<a>", "[[I", "[La;"] {
        assert!(is_class_name(Name::new(name)), "{name}");
    }
    for name in ["", "/a", "a/", "a//b", "a.b", "La;", "[", "[V", "[L;", "[Ia"] {
        assert!(!is_class_name(Name::new(name)), "{name}");
    }
    assert!(is_method_descriptor(Name::new("(La)b;[J)La;")));
    for descriptor in ["", "(", "()", "(V)V", "()VV", "()[V", "I"] {
        assert!(!is_method_descriptor(Name::new(descriptor)), "{descriptor}");
    }
    assert!(is_field_descriptor(Name::new(&format!("{}I", "[".repeat(255)))));
    check(61, "more than 255 dimensions", |b| b.field(NONE, "f", &format!("{}I", "[".repeat(256)), &[]));
    check(61, "Illegal class name \"a//b\" in class file T", |b| _ = b.class("a//b"));
    check(49, "ok", |b| b.field(NONE, "a b-<c>", "I", &[]));
    check(48, "Illegal field name \"a-b\" in class T", |b| b.field(NONE, "a-b", "I", &[]));
    check(61, "Illegal method name \"<m>\"", |b| b.method(Access::NATIVE, "<m>", "()V", ""));
    let trusted = FormatRules { preview_major: None, trusted_names: true };
    assert_eq!(outcome(61, trusted, |b| b.field(NONE, "a.b", "La.b;", &[])), "ok");
    assert!(outcome(61, trusted, |b| b.field(NONE, "f", "La", &[])).contains("illegal signature"));
}

#[test]
fn class_header() {
    check(61, "Illegal class modifiers in class T: 0x410", |b| b.access = Access::ABSTRACT | Access::FINAL);
    check(50, "Illegal class modifiers", |b| b.access = Access::INTERFACE);
    check(49, "ok", |b| b.access = Access::INTERFACE);
    check(49, "Interfaces must have java.lang.Object", |b| (b.access, b.parent) = (Access::INTERFACE, "A"));
    check(61, "Invalid superclass index 0", |b| b.parent = "");
    check(61, "Bad superclass name", |b| b.parent = "[I");
    check(61, "Duplicate interface name \"I\"", |b| b.interfaces = vec!["I", "J", "I"]);
}

#[test]
fn members() {
    check(61, "Illegal field modifiers", |b| b.field(Access::FINAL | Access::VOLATILE, "f", "I", &[]));
    check(61, "ok", |b| ["I", "J"].iter().for_each(|descriptor| b.field(NONE, "f", descriptor, &[])));
    check(61, "Duplicate field name \"f\"", |b| (0..2).for_each(|_| b.field(NONE, "f", "I", &[])));
    let slots = format!("({})V", "I".repeat(255));
    for (major, access, name, descriptor, code, expected) in [
        (61, Access::NATIVE | Access::STATIC, "m", &*slots, "", "ok"),
        (61, Access::NATIVE, "m", &slots, "", "Too many arguments"),
        (61, Access::ABSTRACT | Access::STRICT, "m", "()V", "", "ok"),
        (60, Access::ABSTRACT | Access::STRICT, "m", "()V", "", "Method m in class T has illegal modifiers: 0xC00"),
        (61, NONE, "m", "()V", "", "Absent Code attribute"),
        (61, Access::NATIVE, "m", "()V", "return", "Code attribute in native or abstract methods"),
        (61, Access::STATIC, "<init>", "()V", "return", "illegal modifiers"),
        (61, NONE, "<init>", "()I", "return", "illegal signature"),
        (51, NONE, "<clinit>", "()V", "return", "<clinit> is not static"),
        (50, Access::NATIVE, "<clinit>", "()V", ".limits 0 0, return", "ok"),
        (61, NONE, "m", "(JJ)V", "return", "Arguments can't fit into locals"),
        (61, NONE, "m", "()V", ".limits 1 1", "Invalid method Code length 0"),
        (61, NONE, "m", "()V", "return, .catch 0 2 0", "Illegal exception table range"),
        (61, NONE, "m", "()V", "return, .var 3 x J", "Invalid index 3 in LocalVariableTable"),
        (61, NONE, "m", "()V", "return, .var 1 x I, .var 1 x F", "Duplicated LocalVariableTable attribute entry"),
    ] {
        check(major, expected, |b| b.method(access, name, descriptor, code));
    }
}

#[test]
fn constant_values() {
    for (access, descriptor, expected) in [
        (Access::STATIC, "Z", "ok"),
        (Access::STATIC, "J", "Inconsistent constant value type"),
        (Access::STATIC, "Ljava/lang/String;", "Bad string initial value"),
        (NONE, "J", "ok"),
    ] {
        check(61, expected, |b| {
            let value = b.constant(3, &[0; 4]);
            let attribute = b.attribute("ConstantValue", &words(&[value]));
            b.field(access, "f", descriptor, &[attribute]);
        });
    }
}

#[test]
fn class_attributes() {
    let nest = |b: &mut Builder| {
        let class = b.class("A");
        b.class_attribute("NestHost", &words(&[class]));
        b.class_attribute("NestMembers", &words(&[1, class]));
    };
    check(55, "Conflicting NestHost and NestMembers attributes in class file T", nest);
    check(54, "ok", nest);
    check(61, "Multiple Record attributes", |b| (0..2).for_each(|_| b.class_attribute("Record", &counted(&[]))));
    check(61, "Truncated class file", |b| b.class_attribute("Record", &words(&[1])));
    check(61, "Wrong EnclosingMethod attribute length 2", |b| b.class_attribute("EnclosingMethod", &words(&[1])));
    check(61, "Duplicate entry in InnerClasses", |b| {
        let row = words(&[b.class("A"), 0, 0, 0]);
        b.class_attribute("InnerClasses", &counted(&[row.clone(), row]));
    });
    let call_site = |b: &mut Builder| {
        let name_and_type = b.name_and_type("m", "()V");
        b.constant(18, &words(&[0, name_and_type]));
    };
    check(61, "Missing BootstrapMethods attribute", call_site);
    check(61, "Short length on BootstrapMethods", |b| {
        call_site(b);
        b.class_attribute("BootstrapMethods", &counted(&[]));
    });
}
