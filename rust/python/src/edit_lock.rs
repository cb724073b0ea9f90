//! Which thread may change a module. A thread holds the lock for a whole transaction, so that a
//! rollback never takes another thread's edits with it.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use pyo3::prelude::*;

use crate::errors::Failure;
use crate::signals::SIGNAL_INTERVAL;

/// What each blocked thread waits for, to tell a wait that could never end.
static WAITING: Mutex<Vec<(ThreadId, Arc<EditLock>)>> = Mutex::new(Vec::new());

thread_local! {
    static ME: ThreadId = thread::current().id();
}

/// A reentrant lock. Ctrl-C ends a wait for it.
#[derive(Default)]
pub struct EditLock {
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
    fn try_acquire(&mut self, thread: ThreadId) -> bool {
        let is_free = *self.thread.get_or_insert(thread) == thread;
        self.depth += usize::from(is_free);
        is_free
    }
}

/// Releases the lock when it is dropped.
pub struct EditGuard(Arc<EditLock>);

impl EditLock {
    pub fn acquire(self: &Arc<Self>, py: Python<'_>) -> PyResult<EditGuard> {
        let me = ME.with(|me| *me);
        let is_acquired = lock(&self.holder).try_acquire(me);
        if !is_acquired {
            lock(&WAITING).push((me, Arc::clone(self)));
            let outcome = self.wait(py, me);
            lock(&WAITING).retain(|(thread, _)| *thread != me);
            outcome?;
        }
        Ok(EditGuard(Arc::clone(self)))
    }

    fn wait(&self, py: Python<'_>, me: ThreadId) -> PyResult<()> {
        if waits_for_itself(me) {
            let message = "this would wait for ever: the thread that is using this module waits \
                           for one that this thread is using";
            return Err(Failure::plain("UsageError", "deadlock", message).into());
        }
        while !py.detach(|| self.acquire_with_timeout(me)) {
            py.check_signals()?;
        }
        Ok(())
    }

    fn acquire_with_timeout(&self, me: ThreadId) -> bool {
        let mut holder = lock(&self.holder);
        holder.waiters += 1;
        let waited =
            self.released.wait_timeout_while(holder, SIGNAL_INTERVAL, |now| now.thread.is_some());
        let (mut holder, _) = waited.unwrap_or_else(PoisonError::into_inner);
        holder.waiters -= 1;
        holder.try_acquire(me)
    }
}

impl Drop for EditGuard {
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
        let (_, edit_lock) = waiting.iter().find(|(thread, _)| thread == blocked)?;
        lock(&edit_lock.holder).thread
    };
    std::iter::successors(blocker(&me), blocker).take(waiting.len()).any(|thread| thread == me)
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
