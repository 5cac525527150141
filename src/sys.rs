//! Every call to the platform that the standard library does not wrap.
#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout},
    fs::File,
    io::{self, Write},
    os::fd::{AsRawFd, IntoRawFd},
    path::{Path, PathBuf},
    time::Duration,
};

use rustix::{
    event::{PollFd, PollFlags},
    process::Resource,
};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// An allocator that ends the process with status 2 when memory runs out, where Rust would abort.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub struct ExitWhenFull<A>(pub A);

// SAFETY: every call goes to the inner allocator unchanged, and its result comes back unchanged.
unsafe impl<A: GlobalAlloc> GlobalAlloc for ExitWhenFull<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the trait's contract.
        or_exit(unsafe { self.0.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the trait's contract.
        or_exit(unsafe { self.0.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the trait's contract.
        or_exit(unsafe { self.0.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the trait's contract.
        unsafe { self.0.dealloc(memory, layout) }
    }
}

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        let _ = io::stderr().write_all(b"error: out of memory\n  allow more, or read fewer rows\n");
        // SAFETY: it takes no pointer. Unlike `exit`, it runs no handler that could allocate.
        unsafe { libc::_exit(2) }
    }
    memory
}

/// The bytes that this process may still take: of the machine, its cgroup and its `ulimit`.
pub(crate) fn available_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let mut available = system.available_memory();
    let Ok(pid) = sysinfo::get_current_pid() else { return available };
    let only_memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, only_memory);
    let Some(process) = system.process(pid) else { return available };
    for cgroup in [system.cgroup_limits(), process.cgroup_limits()].into_iter().flatten() {
        available = available.min(cgroup.total_memory.saturating_sub(cgroup.rss));
    }
    for resource in [Resource::As, Resource::Data] {
        if let Some(limit) = rustix::process::getrlimit(resource).current {
            available = available.min(limit.saturating_sub(process.memory()));
        }
    }
    available
}

/// Whether the process was started with this signal ignored, as under `nohup`.
#[cfg(feature = "cli")]
pub(crate) fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and a null new action only asks for the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Closes a file and reports the error that dropping it would hide, such as a full NFS quota.
pub(crate) fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and nothing else owns it.
    match unsafe { libc::close(file.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A new file in `folder` that has no name until [`give_name`], where the system has such files.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn unnamed_file(folder: &Path) -> Option<File> {
    cfg_select! {
        target_os = "linux" => {
            use std::os::unix::fs::OpenOptionsExt;
            let file = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).ok();
            file.filter(|file| descriptor_path(file).exists())
        }
        _ => { None }
    }
}

/// Links a file from [`unnamed_file`] into its folder.
pub(crate) fn give_name(file: &File, path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    Ok(linkat(CWD, descriptor_path(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
}

/// A link to whatever an open file is.
pub(crate) fn descriptor_path(file: &impl AsRawFd) -> PathBuf {
    format!("/dev/fd/{}", file.as_raw_fd()).into()
}

/// Whether a read would return at once, or does after waiting for at most `patience`.
pub(crate) fn is_ready(file: &File, patience: Duration) -> bool {
    let timeout = patience.try_into().ok();
    rustix::event::poll(&mut [PollFd::new(file, PollFlags::IN)], timeout.as_ref()) != Ok(0)
}

/// Asks for huge pages behind memory that is about to be filled, which saves most page faults.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn prefer_huge_pages<T>(memory: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, size) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
        let skipped = start.align_offset(HUGE_PAGE);
        if let Some(size @ HUGE_PAGE..) = size.checked_sub(skipped) {
            // SAFETY: the range lies within `memory`, and this advice changes no content.
            unsafe {
                libc::madvise(
                    start.add(skipped).cast(),
                    size / HUGE_PAGE * HUGE_PAGE,
                    libc::MADV_HUGEPAGE,
                )
            };
        }
    }
}

/// Claims disk space for the next `size` bytes. It is only a hint: a full disk shows in the write.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn reserve(file: &mut File, size: usize) {
    #[cfg(target_os = "linux")]
    if let Ok(end) = io::Seek::stream_position(file) {
        let _ =
            rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, end, size as u64);
    }
}

/// Links to the files that the parent process left open for this one.
pub(crate) fn inherited_files() -> impl Iterator<Item = PathBuf> {
    const USUAL_DESCRIPTORS: std::ops::Range<i32> = 3..256;
    // SAFETY: this only asks for a descriptor's flags. The standard library sets one on its own.
    let is_inherited = |descriptor: &i32| unsafe { libc::fcntl(*descriptor, libc::F_GETFD) } == 0;
    USUAL_DESCRIPTORS.filter(is_inherited).map(|descriptor| descriptor_path(&descriptor))
}

/// Whether this much address space can be had now.
pub(crate) fn can_map(size: usize) -> bool {
    memmap2::MmapMut::map_anon(size).is_ok()
}
