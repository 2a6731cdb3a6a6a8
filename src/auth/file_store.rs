//! Credentials on disk.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Store, StoreLock};
use crate::host::{BoxFuture, Work, boxed};
use crate::{Error, Json, Result, Text};

const LOCK_POLL: Duration = Duration::from_millis(10);

/// A folder with a file for each key, which on Unix only its owner can read. Processes can share it.
pub struct FileStore(PathBuf);

impl FileStore {
    /// A store in `folder`, which is made when it is first needed.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        FileStore(folder.into())
    }

    /// Runs `work` on the folder and the key's file, off the caller's thread.
    async fn with_file<T: Send + 'static>(
        &self,
        key: Text,
        work: impl FnOnce(&Path, &Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        if key.is_empty()
            || key.starts_with(".")
            || !key.bytes().all(|b| b.is_ascii_alphanumeric() || b"._-".contains(&b))
        {
            return Err(Error::config("A store's key must be a plain file name."));
        }
        let (folder, file) = (self.0.clone(), self.0.join(&*key));
        blocking::unblock(move || work(&folder, &file)).await.map_err(|cause| self.failure(&cause))
    }

    fn failure(&self, cause: &io::Error) -> Error {
        Error::config(format!("The credentials in {} are out of reach: {cause}.", self.0.display()))
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Store for FileStore {
    fn get(&self, key: Text) -> Work<'_> {
        boxed(self.with_file(key, |_, file| unless_missing(fs::read_to_string(file)).map(Json::from)))
    }

    fn set(&self, key: Text, value: Option<Text>) -> Work<'_> {
        boxed(self.with_file(key, move |folder, file| {
            let Some(value) = value else { return unless_missing(fs::remove_file(file)).map(|_| Json::default()) };
            create_private(folder)?;
            // It is made for its owner alone, and keeps that mode when it is renamed.
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(value.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(file)?;
            Ok(Json::default())
        }))
    }

    fn lock(&self, key: Text) -> BoxFuture<'_, Result<Option<Box<dyn StoreLock>>>> {
        boxed(async move {
            let open = |folder: &Path, file: &Path| {
                create_private(folder)?;
                let mut options = File::options();
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
                options.create(true).truncate(false).write(true).open(file)
            };
            let file = self.with_file(format!("{key}.lock").into(), open).await?;
            // Polling, because a thread that is blocked on the lock could not be cancelled.
            loop {
                match file.try_lock() {
                    Ok(()) => return Ok(Some(Box::new(file) as _)),
                    Err(TryLockError::WouldBlock) => async_io::Timer::after(LOCK_POLL).await,
                    Err(TryLockError::Error(cause)) => return Err(self.failure(&cause)),
                };
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;

    use super::*;
    use crate::host::unless;

    #[test]
    fn values_are_kept_for_their_owner_alone() {
        let home = tempfile::tempdir().unwrap();
        let store = FileStore::new(home.path().join("credentials"));
        block_on(async {
            assert!(store.get("key".into()).await.unwrap().is_missing());
            store.set("key".into(), Some("a longer first value".into())).await.unwrap();
            store.set("key".into(), Some("second".into())).await.unwrap();
            assert!(store.get("key".into()).await.unwrap().is("second"));
            assert_eq!(fs::read_dir(&store.0).unwrap().count(), 1);
            #[cfg(unix)]
            for path in [store.0.clone(), store.0.join("key")] {
                assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
            }
            store.set("key".into(), None).await.unwrap();
            store.set("key".into(), None).await.unwrap();
            assert!(store.get("key".into()).await.unwrap().is_missing());
        });
    }

    #[test]
    fn a_key_names_no_file_outside_the_folder() {
        let home = tempfile::tempdir().unwrap();
        let store = FileStore::new(home.path().join("credentials"));
        for key in ["", "..", "../key", "a/b", "a\\b"] {
            assert_eq!(block_on(store.set(key.into(), Some("".into()))).unwrap_err().code(), crate::Code::Config);
        }
    }

    #[test]
    fn o1_a_lock_keeps_out_another_store_until_it_is_dropped() {
        let home = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| FileStore::new(home.path()));
        block_on(async {
            let held = first.lock("key".into()).await.unwrap();
            let patience = crate::host::platform::runtime().sleep(100);
            assert!(unless(patience, second.lock("key".into())).await.is_none());
            drop(held);
            assert!(second.lock("key".into()).await.unwrap().is_some());
        });
    }
}
