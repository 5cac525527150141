//! Parallel work whose results arrive in order, so that no sum depends on the thread count.

use std::{
    collections::BTreeMap,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

use crate::Result;

/// The most threads that work at once. Cutting the input into batches cannot feed more.
pub const MAX_THREADS: usize = 64;

/// How many threads [`ordered`] uses.
pub(crate) fn threads() -> usize {
    rayon::current_num_threads().min(MAX_THREADS)
}

/// Runs `work` on every item in parallel and hands the results to `sink` in the items' order.
///
/// Drawing an item, working and sinking overlap, and few more items than threads are alive.
/// The first error in item order ends the run. `work` must not itself use the thread pool:
/// a waiting thread could pick up a worker that waits for that very item.
pub(crate) fn ordered<T, U: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U> + Sync,
    sink: impl FnMut(U) -> Result<()> + Send,
) -> Result<()> {
    let workers = threads().min(items.size_hint().1.unwrap_or(usize::MAX));
    let items = Mutex::new(items.fuse().enumerate());
    let queue = Queue::new(sink, workers + workers.min(4));
    let worker = || {
        let _guard = StopOnPanic(&queue);
        while queue.wait_for_room() {
            let next = lock(&items).next();
            let Some((index, item)) = next else { return queue.release() };
            queue.deliver(index, work(item));
        }
    };
    rayon::scope(|scope| {
        for _ in 1..workers {
            scope.spawn(|_| worker());
        }
        if workers > 0 {
            worker();
        }
    });
    lock(&queue.state).outcome.take().unwrap_or(Ok(()))
}

/// [`ordered`], collected.
pub(crate) fn map<T, U: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let mut results = Vec::new();
    ordered(items, work, |result| {
        results.push(result);
        Ok(())
    })?;
    Ok(results)
}

/// Locks a mutex. A panic elsewhere is passed on by the thread pool, not by poisoning.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Queue<U, S> {
    state: Mutex<State<U>>,
    changed: Condvar,
    sink: Mutex<S>,
}

struct State<U> {
    finished: BTreeMap<usize, Result<U>>,
    /// Advances only after sinking, so one thread at a time finds its result here.
    next: usize,
    room: usize,
    /// Set when the run ends early.
    outcome: Option<Result<()>>,
}

impl<U, S: FnMut(U) -> Result<()>> Queue<U, S> {
    fn new(sink: S, room: usize) -> Self {
        let state = State { finished: BTreeMap::new(), next: 0, room, outcome: None };
        Self { state: Mutex::new(state), changed: Condvar::new(), sink: Mutex::new(sink) }
    }

    /// Claims room for one item; false if the run has ended.
    fn wait_for_room(&self) -> bool {
        let must_wait = |state: &mut State<U>| state.room == 0 && state.outcome.is_none();
        let waited = self.changed.wait_while(lock(&self.state), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.room = state.room.saturating_sub(1);
        state.outcome.is_none()
    }

    fn release(&self) {
        lock(&self.state).room += 1;
        self.changed.notify_all();
    }

    fn deliver(&self, index: usize, result: Result<U>) {
        let mut state = lock(&self.state);
        state.finished.insert(index, result);
        loop {
            let next = state.next;
            let Some(result) = state.finished.remove(&next) else { return };
            drop(state);
            if let Err(error) = result.and_then(&mut *lock(&self.sink)) {
                return self.stop(Err(error));
            }
            state = lock(&self.state);
            state.next += 1;
            state.room += 1;
            self.changed.notify_all();
        }
    }
}

impl<U, S> Queue<U, S> {
    fn stop(&self, outcome: Result<()>) {
        lock(&self.state).outcome.get_or_insert(outcome);
        self.changed.notify_all();
    }
}

/// Keeps the other workers from waiting for a result that will never come.
struct StopOnPanic<'a, U, S>(&'a Queue<U, S>);

impl<U, S> Drop for StopOnPanic<'_, U, S> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.stop(Ok(()));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{thread::sleep, time::Duration};

    use super::*;
    use crate::error::require;

    fn on_eight_threads<T: Send>(job: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap().install(job)
    }

    #[test]
    fn results_keep_their_order_when_work_is_uneven() {
        let uneven = |item: u64| {
            sleep(Duration::from_micros(item * 37 % 200));
            Ok(item)
        };
        let results = on_eight_threads(|| map(0..300, uneven)).unwrap();
        assert!(results.into_iter().eq(0..300));
    }

    #[test]
    fn the_earliest_error_ends_an_endless_run() {
        let fail_from_50 = |item: u64| {
            require!(item < 50, crate::Error::content("item", item));
            Ok(())
        };
        let error = on_eight_threads(|| map(0.., fail_from_50)).unwrap_err();
        assert_eq!(error.to_string(), "item: 50");
    }
}
