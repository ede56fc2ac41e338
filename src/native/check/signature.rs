use super::site::Site;
use crate::metadata::MethodRef;
use crate::options::Rule;
pub fn compare(_: MethodRef, _: &Site) -> Option<(Rule, String)> {
    None
}
