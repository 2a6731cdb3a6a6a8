//! Process groups and non-blocking pipes.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

pub type Pipe<T> = async_io::Async<T>;

pub fn pipe<T: AsFd>(end: T) -> io::Result<Pipe<T>> {
    Pipe::new(end)
}

/// Waits inside the group for the end of a pipe that only this process holds. However this process ends, the group
/// follows, and no signal handler has to be installed in the caller's program.
const WATCHDOG: &str = "trap '' TERM INT HUP; read line; sleep 0.2; kill -s TERM 0; sleep 1; kill -s KILL 0";

/// A server and all that it starts. Dropping it kills them.
pub struct Group {
    id: Pid,
    /// Absent where there is no shell. Until it is reaped, the group's id can't pass to another group.
    watchdog: Option<Child>,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Group)> {
        let child = command.process_group(0).spawn()?;
        let id = Pid::from_child(&child);
        Ok((child, Group { id, watchdog: None }))
    }

    /// Makes the group end when this process does. It takes a moment, so it is done while the server starts.
    pub fn tie_to_this_process(&mut self) {
        let watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|paths| ("PATH", paths)))
            .current_dir("/")
            .process_group(self.id.as_raw_nonzero().get())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        self.watchdog = watchdog.ok();
    }

    /// Asks every member to stop. `false` where there is no way to ask.
    pub fn terminate(&self) -> bool {
        kill_process_group(self.id, Signal::TERM).is_ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Both fail only if there is nothing left to end.
        _ = kill_process_group(self.id, Signal::KILL);
        _ = self.watchdog.as_mut().map(Child::wait);
    }
}
