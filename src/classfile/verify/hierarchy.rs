//! What the verifier needs to know of other classes.

use super::Fault;
use crate::classfile::Name;

/// A class or interface, never an array type, as the class being verified sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClassName<'a> {
    /// The class being verified, which may have no name that its loader knows.
    Current,
    /// The class that its defining loader gives for this name.
    Named(Name<'a>),
}

/// The verifier's interface to the VM. It asks only what names alone cannot settle, and remembers the answers.
pub trait Hierarchy {
    type Error;

    /// Whether the class being verified is hidden. If so, only its `this_class` constant stands for it: its name anywhere
    /// else is another class's, and resolution has to agree.
    fn is_hidden(&self) -> bool;

    /// Loads the class.
    fn is_interface(&mut self, class: Name) -> Result<bool, Self::Error>;

    /// Loads both classes.
    fn is_subclass(&mut self, class: ClassName, superclass: ClassName) -> Result<bool, Self::Error>;

    /// Whether `class` is a superclass of the class being verified, and looking the member up in it finds one that is
    /// protected and declared in another run-time package (JVMS 4.10.1.8). Loads nothing unless a superclass has that name.
    fn is_protected_elsewhere(
        &mut self,
        class: Name,
        member: Name,
        descriptor: Name,
        is_method: bool,
    ) -> Result<bool, Self::Error>;
}

/// Wraps a hierarchy and stores its error, so that the verifier need not be generic over the error type.
pub struct Erased<'h, H: Hierarchy> {
    pub hierarchy: &'h mut H,
    pub error: Option<H::Error>,
}

impl<H: Hierarchy> Erased<'_, H> {
    fn ask(&mut self, question: impl FnOnce(&mut H) -> Result<bool, H::Error>) -> Result<bool, Fault> {
        question(self.hierarchy).map_err(|error| {
            self.error = Some(error);
            Fault::lookup()
        })
    }
}

impl<H: Hierarchy> Hierarchy for Erased<'_, H> {
    type Error = Fault;

    fn is_hidden(&self) -> bool {
        self.hierarchy.is_hidden()
    }

    fn is_interface(&mut self, class: Name) -> Result<bool, Fault> {
        self.ask(|hierarchy| hierarchy.is_interface(class))
    }

    fn is_subclass(&mut self, class: ClassName, superclass: ClassName) -> Result<bool, Fault> {
        self.ask(|hierarchy| hierarchy.is_subclass(class, superclass))
    }

    fn is_protected_elsewhere(
        &mut self,
        class: Name,
        member: Name,
        descriptor: Name,
        is_method: bool,
    ) -> Result<bool, Fault> {
        self.ask(|hierarchy| hierarchy.is_protected_elsewhere(class, member, descriptor, is_method))
    }
}
