//! PLACEHOLDER: native libraries.
/// A function of the JDK's `libjava.so`.
pub fn in_libjava(_symbol: &[u8]) -> Option<usize> {
    None
}
