//! A disk in memory that is as unkind in a power cut as POSIX allows.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{Disk, File, Space};

const SECTOR_BYTES: usize = 512;
const TOTAL_BYTES: u64 = 1 << 30;

#[derive(Clone, Default)]
pub struct SimulatedDisk(Arc<Mutex<Machine>>);

#[derive(Default)]
struct Machine {
    inodes: Vec<Inode>,
    names: BTreeMap<String, usize>,
    durable_names: BTreeMap<String, usize>,
    /// Those not yet synced.
    renames: Vec<Rename>,
    changes_left: Option<u64>,
    ignore_syncs: bool,
}

/// A change of names, as the name that it removes and the one that it sets.
type Rename = (Option<String>, Option<(String, usize)>);

#[derive(Default)]
struct Inode {
    bytes: Vec<u8>,
    durable: Vec<u8>,
}

struct Handle(SimulatedDisk, usize);

impl SimulatedDisk {
    /// After this many more changes and syncs, every further one fails.
    pub fn cut_power_after(&self, changes: u64) {
        self.0.lock().changes_left = Some(changes);
    }

    pub fn has_power(&self) -> bool {
        self.0.lock().changes_left != Some(0)
    }

    /// Makes file syncs lie, to show that a test would notice their absence.
    pub fn ignore_syncs(&self) {
        self.0.lock().ignore_syncs = true;
    }

    /// Cuts the power, and returns what the next boot finds. Each unsynced sector, size and name survives or not.
    pub fn reboot(&self, seed: u64) -> Self {
        let mut rng = SmallRng::seed_from_u64(seed);
        let survival = [0.0, 0.5, 0.9, 1.0][rng.random_range(0..4)];
        let mut old = self.0.lock();
        old.changes_left = Some(0);
        let mut names = old.durable_names.clone();
        for rename in old.renames.iter().filter(|_| rng.random_bool(survival)) {
            apply(&mut names, rename.clone());
        }
        let mut new = Machine::default();
        for (name, inode) in names {
            let Inode { bytes, durable } = &old.inodes[inode];
            let mut found = durable.clone();
            if rng.random_bool(survival) {
                found.resize(bytes.len(), 0);
            }
            for (sector, written) in found.chunks_mut(SECTOR_BYTES).zip(bytes.chunks(SECTOR_BYTES)) {
                let common = sector.len().min(written.len());
                if rng.random_bool(survival) {
                    sector[..common].copy_from_slice(&written[..common]);
                }
            }
            new.names.insert(name, new.inodes.len());
            new.inodes.push(Inode { bytes: found.clone(), durable: found });
        }
        new.durable_names = new.names.clone();
        Self(Arc::new(Mutex::new(new)))
    }

    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let machine = self.0.lock();
        machine.names.iter().map(|(name, inode)| (name.clone(), machine.inodes[*inode].bytes.clone())).collect()
    }

    fn change(&self) -> io::Result<MutexGuard<'_, Machine>> {
        let mut machine = self.0.lock();
        match &mut machine.changes_left {
            Some(0) => return Err(io::Error::other("the power is off")),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(machine)
    }
}

fn apply(names: &mut BTreeMap<String, usize>, (from, to): Rename) {
    from.and_then(|name| names.remove(&name));
    names.extend(to);
}

impl Machine {
    fn inode(&self, name: &str) -> io::Result<usize> {
        self.names.get(name).copied().ok_or(io::ErrorKind::NotFound.into())
    }

    fn rename(&mut self, from: Option<&str>, to: Option<(&str, usize)>) {
        let rename = (from.map(str::to_owned), to.map(|(name, inode)| (name.to_owned(), inode)));
        self.renames.push(rename.clone());
        apply(&mut self.names, rename);
    }
}

impl Disk for SimulatedDisk {
    fn create(&self, name: &str) -> io::Result<Box<dyn File>> {
        let mut machine = self.change()?;
        let inode = machine.inodes.len();
        machine.inodes.push(Inode::default());
        machine.rename(None, Some((name, inode)));
        Ok(Box::new(Handle(self.clone(), inode)))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn File>> {
        Ok(Box::new(Handle(self.clone(), self.0.lock().inode(name)?)))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut machine = self.change()?;
        machine.inode(from).map(|inode| machine.rename(Some(from), Some((to, inode))))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut machine = self.change()?;
        machine.inode(name).map(|_| machine.rename(Some(name), None))
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.0.lock().names.keys().cloned().collect())
    }

    fn sync(&self) -> io::Result<()> {
        let mut machine = self.change()?;
        machine.durable_names = machine.names.clone();
        machine.renames.clear();
        Ok(())
    }

    fn space(&self) -> io::Result<Space> {
        let machine = self.0.lock();
        let used: usize = machine.names.values().map(|inode| machine.inodes[*inode].bytes.len()).sum();
        Ok(Space { total_bytes: TOTAL_BYTES, free_bytes: TOTAL_BYTES.saturating_sub(used as u64) })
    }
}

impl File for Handle {
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<()> {
        let machine = self.0.0.lock();
        let found = machine.inodes[self.1].bytes.get(position as usize..position as usize + buffer.len());
        buffer.copy_from_slice(found.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn read_cached_at(&self, buffer: &mut [u8], position: u64) -> bool {
        position.is_multiple_of(2) && self.read_at(buffer, position).is_ok()
    }

    fn write_at(&self, written: &[u8], position: u64) -> io::Result<()> {
        let mut machine = self.0.change()?;
        let (bytes, end) = (&mut machine.inodes[self.1].bytes, position as usize + written.len());
        bytes.resize(bytes.len().max(end), 0);
        bytes[position as usize..end].copy_from_slice(written);
        Ok(())
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.0.lock().inodes[self.1].bytes.len() as u64)
    }

    fn resize(&self, size: u64) -> io::Result<()> {
        self.0.change()?.inodes[self.1].bytes.resize(size as usize, 0);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let mut machine = self.0.change()?;
        if !machine.ignore_syncs {
            let Inode { bytes, durable } = &mut machine.inodes[self.1];
            durable.clone_from(bytes);
        }
        Ok(())
    }
}
