//! The messages between the ranks. Each round starts with every rank's header, so all know what follows and none waits for another in vain.

use chainrules_core::Error;
use mpi::collective::SystemOperation;
use mpi::environment::{Threading, Universe};
use mpi::traits::{Communicator, CommunicatorCollectives, Root};

/// What one rank's term came to.
pub(crate) enum Share {
    Floats(Vec<f64>),
    Rejection,
    Failure(String),
}

/// The first word of a header. The others are a hash of the point, and the length of what the rank has to send.
const FLOATS: u64 = 0;
const REJECTION: u64 = 1;
const FAILURE: u64 = 2;
const LEAVING: u64 = 3;

pub(crate) struct Exchange {
    universe: Universe,
    /// Why there can be no further round. All ranks learn that in the same one.
    end: Option<String>,
}

impl Exchange {
    pub(crate) fn new() -> Result<Self, Error> {
        match mpi::initialize_with_threading(Threading::Serialized) {
            Some((universe, Threading::Serialized | Threading::Multiple)) => Ok(Self {
                universe,
                end: None,
            }),
            Some(_) => Err(Error::other(
                "Ranks: this MPI library was built without support for threads",
            )),
            None => Err(Error::other(
                "Ranks: this process has started MPI before, and can do so only once",
            )),
        }
    }

    /// The number of this rank, and that of all.
    pub(crate) fn place(&self) -> (usize, usize) {
        let world = self.universe.world();
        (world.rank() as usize, world.size() as usize)
    }

    fn headers(&self, own: [u64; 3]) -> Vec<[u64; 3]> {
        let mut headers = vec![[0; 3]; self.place().1];
        self.universe
            .world()
            .all_gather_into(&own[..], headers.as_flattened_mut());
        headers
    }

    fn ended(&mut self, reason: String) -> Error {
        Error::other(format!("Ranks: {}", self.end.get_or_insert(reason)))
    }

    /// The sum of all ranks' floats at the point that has this hash.
    pub(crate) fn sum(&mut self, point: u64, share: Share) -> Result<Vec<f64>, Error> {
        if let Some(reason) = self.end.clone() {
            return Err(self.ended(reason));
        }
        let headers = self.headers(match &share {
            Share::Floats(floats) => [FLOATS, point, floats.len() as u64],
            Share::Rejection => [REJECTION, point, 0],
            Share::Failure(message) => [FAILURE, point, message.len() as u64],
        });
        let world = self.universe.world();
        let first_with = |kind| headers.iter().position(|header| header[0] == kind);
        if let Some(rank) = first_with(LEAVING) {
            return Err(self.ended(format!(
                "rank {rank} has left the job, as after an error or a panic of its own"
            )));
        }
        if let Some(rank) = headers.iter().position(|header| header[1] != headers[0][1]) {
            return Err(self.ended(format!(
                "rank {rank} is at another point than rank 0: all need the same seed, settings and model outside the sum, and processors of one kind"
            )));
        }
        match (first_with(FAILURE), first_with(REJECTION), share) {
            (Some(rank), _, share) => {
                let mut message = match share {
                    Share::Failure(own) if rank == self.place().0 => own.into_bytes(),
                    _ => vec![0; headers[rank][2] as usize],
                };
                let sender = world.process_at_rank(rank as i32);
                sender.broadcast_into(&mut message[..]);
                let message = String::from_utf8_lossy(&message);
                Err(Error::other(format!("rank {rank}: {message}")))
            }
            // MPI does not promise that an all-reduce rounds alike on all ranks, so one rank's sum goes to the others.
            (None, None, Share::Floats(own)) => {
                let (root, mut total) = (world.process_at_rank(0), own.clone());
                match world.rank() {
                    0 => root.reduce_into_root(&own[..], &mut total[..], SystemOperation::sum()),
                    _ => root.reduce_into(&own[..], SystemOperation::sum()),
                }
                root.broadcast_into(&mut total[..]);
                Ok(total)
            }
            _ => Err(Error::OutsideSupport {
                function: "the term of another rank",
            }),
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.end.is_none() {
            self.headers([LEAVING, 0, 0]);
        }
    }
}
