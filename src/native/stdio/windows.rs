//! Job objects, and pipes that threads serve.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command};

use win32job::{ExtendedLimitInfo, Job};

pub type Pipe<T> = blocking::Unblock<T>;

pub fn pipe<T>(end: T) -> io::Result<Pipe<T>> {
    Ok(Pipe::with_capacity(1 << 20, end))
}

/// Gives the child a hidden console, so that no window opens and our console's Ctrl-C doesn't reach it.
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// A server and all that it starts. The system kills them when the job's handle closes, however this process ends.
pub struct Group {
    _job: Job,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        let job = job.map_err(io::Error::other)?;
        let mut child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
        if let Err(cause) = job.assign_process(child.as_raw_handle() as isize) {
            // A child that has exited already can't be assigned, and its exit status says more.
            if child.try_wait()?.is_none() {
                child.kill()?;
                return Err(io::Error::other(cause));
            }
        }
        Ok((child, Group { _job: job }))
    }

    /// The job's handle sees to that already.
    pub fn tie_to_this_process(&mut self) {}

    /// Asks every member to stop. `false` where there is no way to ask.
    pub fn terminate(&self) -> bool {
        false
    }
}
