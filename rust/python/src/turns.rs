//! Which thread may change a module. A thread keeps its turn for a whole transaction, so that a
//! rollback never takes another thread's edits with it.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use pyo3::prelude::*;

use crate::errors::Failure;
use crate::signals::PATIENCE;

/// What each blocked thread waits for, to tell a wait that could never end.
static WAITING: Mutex<Vec<(ThreadId, Arc<Turns>)>> = Mutex::new(Vec::new());

thread_local! {
    static ME: ThreadId = thread::current().id();
}

/// A lock that its holder may take again, and whose wait Ctrl-C ends.
#[derive(Default)]
pub struct Turns {
    holder: Mutex<Holder>,
    released: Condvar,
}

#[derive(Default)]
struct Holder {
    thread: Option<ThreadId>,
    depth: usize,
    waiters: usize,
}

impl Holder {
    fn try_take(&mut self, thread: ThreadId) -> bool {
        let is_free = *self.thread.get_or_insert(thread) == thread;
        self.depth += usize::from(is_free);
        is_free
    }
}

/// Ends the turn when it is dropped.
pub struct Turn(Arc<Turns>);

impl Turns {
    pub fn take(self: &Arc<Self>, py: Python<'_>) -> PyResult<Turn> {
        let me = ME.with(|me| *me);
        let is_taken = lock(&self.holder).try_take(me);
        if !is_taken {
            lock(&WAITING).push((me, Arc::clone(self)));
            let outcome = self.wait(py, me);
            lock(&WAITING).retain(|(thread, _)| *thread != me);
            outcome?;
        }
        Ok(Turn(Arc::clone(self)))
    }

    fn wait(&self, py: Python<'_>, me: ThreadId) -> PyResult<()> {
        if waits_for_itself(me) {
            let message = "this would wait for ever: the thread that is using this module waits \
                           for one that this thread is using";
            return Err(Failure::plain("UsageError", "deadlock", message).into());
        }
        while !py.detach(|| self.take_soon(me)) {
            py.check_signals()?;
        }
        Ok(())
    }

    fn take_soon(&self, me: ThreadId) -> bool {
        let mut holder = lock(&self.holder);
        holder.waiters += 1;
        let waited = self.released.wait_timeout_while(holder, PATIENCE, |now| now.thread.is_some());
        let (mut holder, _) = waited.unwrap_or_else(PoisonError::into_inner);
        holder.waiters -= 1;
        holder.try_take(me)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut holder = lock(&self.0.holder);
        holder.depth -= 1;
        if holder.depth == 0 {
            holder.thread = None;
            // Notifying costs a system call, even with nobody to wake.
            if holder.waiters > 0 {
                self.0.released.notify_one();
            }
        }
    }
}

fn waits_for_itself(me: ThreadId) -> bool {
    let waiting = lock(&WAITING);
    let blocker = |blocked: &ThreadId| {
        let (_, turns) = waiting.iter().find(|(thread, _)| thread == blocked)?;
        lock(&turns.holder).thread
    };
    std::iter::successors(blocker(&me), blocker).take(waiting.len()).any(|thread| thread == me)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
