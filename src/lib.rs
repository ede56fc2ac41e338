//! A Java virtual machine built for calling native code.

mod classfile;
mod jdk;
mod options;
