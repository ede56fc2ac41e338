//! Descriptors: the parser that checks and the one that trusts have to agree.

use crate::classfile::{FieldType, MethodDescriptor, Name, Syntax};
use std::hint::black_box;

pub fn seeds() -> Vec<Vec<u8>> {
    ["()V", "(IJ[[DLjava/lang/String;Z)[La/b;", "(La)b;Lc(;)J", "[[[Lp/é;", "B", "java/util/Map$Entry"]
        .map(Vec::from)
        .into()
}

pub fn check(bytes: &[u8]) -> bool {
    let field = FieldType(Name(bytes));
    let method = MethodDescriptor(Name(bytes));
    black_box((field.to_string(), method.parameter_list(), method.result(), method.shape(), Name(bytes).package()));
    let is_field = Syntax::FieldDescriptor.allows(Name(bytes));
    if is_field {
        assert!(field.dimensions() <= 255 && field.erased().slots() > 0);
        assert!(field.class_name().is_none_or(|name| Syntax::ClassName.allows(name)));
    }
    let is_method = Syntax::MethodDescriptor.allows(Name(bytes));
    if is_method {
        assert!(method.parameters().all(|parameter| Syntax::FieldDescriptor.allows(parameter.0)));
        let parameters: Vec<u8> = method.parameters().flat_map(|parameter| parameter.0.0).copied().collect();
        assert_eq!([b"(", &parameters[..], b")", method.result().0.0].concat(), bytes);
        let slots = method.parameters().map(|parameter| parameter.erased().slots()).sum();
        assert_eq!(method.shape(), (slots, method.result().erased()));
    }
    is_field || is_method
}
