//! Lets a host stop long work, without an error path through every analysis.
//!
//! Work calls [`poll`] now and then. A host's hook stops it by unwinding, which leaves the module
//! as a refusal does: the host rolls it back.

use std::cell::Cell;

/// How many light steps, such as instructions read or written, come between two polls.
const STEPS: usize = 1 << 12;

thread_local! {
    static HOOK: Cell<Option<fn()>> = const { Cell::new(None) };
}

/// Sets what [`poll`] calls on this thread, and returns what it called before.
pub fn set_hook(hook: Option<fn()>) -> Option<fn()> {
    HOOK.replace(hook)
}

#[cold]
pub fn poll() {
    if let Some(hook) = HOOK.get() {
        hook();
    }
}

/// Polls for a few of the values that a counter goes through.
#[inline]
pub fn step(count: usize) {
    if count % STEPS == STEPS - 1 {
        poll();
    }
}
