//! Runs Python's signal handlers during long native work, and stops the work if one raises.

use std::cell::Cell;
use std::panic::resume_unwind;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use spvkit_core::interrupt;

/// The time between two looks at the signals. Each may have to win the GIL back.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    /// Unset until the work first polls, so that short work never reads the clock.
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    static IS_HANDLING: Cell<bool> = const { Cell::new(false) };
}

/// Work that is stopped unwinds, with the handler's [`PyErr`] as the payload.
pub fn interruptible<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore(interrupt::set_hook(Some(look)));
    LAST_LOOK.set(None);
    work()
}

/// Whether this thread is in a handler, with native work suspended below it.
pub fn is_handling() -> bool {
    IS_HANDLING.get()
}

struct Restore(Option<fn()>);

impl Drop for Restore {
    fn drop(&mut self) {
        interrupt::set_hook(self.0);
    }
}

fn look() {
    let Some(last) = LAST_LOOK.get() else { return LAST_LOOK.set(Some(Instant::now())) };
    if last.elapsed() < SIGNAL_INTERVAL {
        return;
    }
    let _restore = Restore(interrupt::set_hook(None));
    let was_handling = IS_HANDLING.replace(true);
    let outcome = Python::try_attach(|py| py.check_signals());
    IS_HANDLING.set(was_handling);
    LAST_LOOK.set(Some(Instant::now()));
    if let Some(Err(error)) = outcome {
        resume_unwind(Box::new(error));
    }
}
