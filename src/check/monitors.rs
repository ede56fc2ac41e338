//! The monitors that C has entered.

use super::arguments::describe;
use super::call::Call;
use super::site::Site;
use crate::heap::{Global, Reach};
use crate::options::Rule;

/// One `MonitorEnter` that no `MonitorExit` has undone.
pub struct Hold {
    object: Global,
    site: &'static Site,
    activation: u64,
}

impl Call<'_> {
    pub fn locked(&mut self, plain: u64) {
        let Some(object) = self.object(plain).map(|object| self.thread.globals.create(Reach::Strong, object)) else {
            return;
        };
        let site = self.site;
        let state = self.state();
        let activation = state.native().number;
        state.holds.push(Hold { object, site, activation });
        state.native().may_hold_resources = true;
    }

    pub fn unlocking(&mut self, plain: u64) {
        let (thread, state) = self.parts();
        let object = super::call::handle(plain).get(thread);
        if let Some(index) = state.holds.iter().rposition(|hold| hold.object.get(thread) == object) {
            thread.globals.delete(Reach::Strong, state.holds.remove(index).object);
        } else if let Some(object) = self.object(plain).filter(|&object| self.thread.holds_lock(object)) {
            self.report(Rule::BadMonitorExit, |it| {
                it.saying(format!("MonitorExit gives up the monitor of {}, which Java code entered", describe(object)))
            });
        }
    }

    /// Reports the monitors that the current activation entered, and still holds as it returns.
    pub fn check_holds(&mut self) {
        let (thread, state) = self.parts();
        let current = state.native().number;
        let since = state.holds.iter().rev().take_while(|hold| hold.activation >= current);
        for hold in since.filter(|hold| hold.activation == current) {
            hold.site.report(thread, Rule::MonitorHeld, |it| {
                let object = hold.object.get(thread).map(describe).unwrap_or_default();
                it.saying(format!("the native method returns holding the monitor of {object}")).labelled("entered")
            });
        }
    }

    /// For a thread that detaches, which releases all its monitors.
    pub fn forget_holds(&mut self) {
        let (thread, state) = self.parts();
        for hold in state.holds.drain(..) {
            thread.globals.delete(Reach::Strong, hold.object);
        }
    }
}
