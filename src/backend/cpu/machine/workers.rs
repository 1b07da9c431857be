//! The host in wasm: workers that run the kernels' own module over its own memory. Addresses are given out here, so a
//! lack of them is known at once. The other end is `js/cpu/machine.ts`.

use std::cell::RefCell;

use js_sys::{Float64Array, Uint8Array, WebAssembly};
use wasm_bindgen::prelude::*;
use weftml_simd::{BadIndex, Launch, Region};

use super::{Done, Plan, Report, Run};
use crate::backend::Fetched;
use crate::backend::memory::{Arena, padded};
use crate::error::{Result, error};

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    type Workers;

    #[wasm_bindgen(method, getter)]
    fn threads(this: &Workers) -> usize;
    #[wasm_bindgen(method, getter, js_name = firstAddress)]
    fn first_address(this: &Workers) -> f64;
    #[wasm_bindgen(method, getter)]
    fn capacity(this: &Workers) -> f64;
    #[wasm_bindgen(method, getter)]
    fn failure(this: &Workers) -> Option<Failure>;

    #[wasm_bindgen(method)]
    fn reserve(this: &Workers, bytes: f64);
    #[wasm_bindgen(method)]
    fn write(this: &Workers, address: usize, bytes: &Uint8Array);
    #[wasm_bindgen(method)]
    fn read(this: &Workers, address: usize, length: usize, done: JsValue);
    #[wasm_bindgen(method)]
    fn run(this: &Workers, address: usize, bytes: &Uint8Array, order: &[usize], is_timed: bool, done: JsValue);
    #[wasm_bindgen(method)]
    fn after(this: &Workers, done: JsValue);
    #[wasm_bindgen(method)]
    fn dispose(this: &Workers);

    type Failure;

    #[wasm_bindgen(method, getter)]
    fn code(this: &Failure) -> String;
    #[wasm_bindgen(method, getter)]
    fn message(this: &Failure) -> String;
}

impl Workers {
    fn check(&self) -> Result<()> {
        self.failure().map_or(Ok(()), |failure| match (&*failure.code(), failure.message()) {
            ("out-of-memory", message) => Err(error!(OutOfMemory, "{message}")),
            (_, message) => Err(error!(DeviceLost, "{message}")),
        })
    }
}

pub struct Host {
    workers: Workers,
    first_address: u64,
    /// Offsets from the first address.
    arena: RefCell<Arena>,
}

/// A copy of the bytes of plain data, padding and all.
fn bytes_of<T: Copy>(items: &[T]) -> Uint8Array {
    let heap = wasm_bindgen::memory().unchecked_into::<WebAssembly::Memory>().buffer();
    let (start, length) = (items.as_ptr().expose_provenance() as u32, size_of_val(items) as u32);
    Uint8Array::new_with_byte_offset_and_length(&heap, start, length).slice(0, length)
}

/// Where the parts of a run's room start. The workspaces are first, each aligned so that threads share no cache line.
struct Room {
    workspace_bytes: u64,
    launches: u64,
    slots: u64,
    end: u64,
}

impl Host {
    pub fn new(workers: JsValue) -> Self {
        let workers: Workers = workers.unchecked_into();
        let arena = RefCell::new(Arena::new(workers.capacity() as u64));
        Self { first_address: workers.first_address() as u64, workers, arena }
    }

    pub fn threads(&self) -> usize {
        self.workers.threads()
    }

    pub fn check(&self) -> Result<()> {
        self.workers.check()
    }

    pub fn dispose(&self) {
        self.arena.replace(Arena::new(0));
        self.workers.dispose();
    }

    pub fn allocate(&self, bytes: usize) -> Option<usize> {
        let offset = self.arena.borrow_mut().take(padded(bytes as u64))?;
        self.workers.reserve(self.kept_bytes() as f64);
        Some((self.first_address + offset) as usize)
    }

    pub fn free(&self, region: Region) {
        let offset = region.address as u64 - self.first_address;
        self.arena.borrow_mut().release(offset..offset + padded(region.len as u64));
    }

    /// A wasm memory never shrinks.
    pub fn kept_bytes(&self) -> u64 {
        self.arena.borrow().high_water()
    }

    /// A function for JavaScript to call once, with `undefined` if the workers have failed.
    fn callback<T: 'static>(&self, done: Done<T>, convert: impl FnOnce(JsValue) -> Result<T> + 'static) -> JsValue {
        let workers = self.workers.clone();
        Closure::once_into_js(move |reply: JsValue| done(workers.check().and_then(|()| convert(reply))))
    }

    /// # Safety
    ///
    /// The bytes from `address` must be allocated.
    pub unsafe fn write(&self, address: usize, bytes: &[u8]) {
        self.workers.write(address, &bytes_of(bytes));
    }

    /// # Safety
    ///
    /// The region must be allocated.
    pub unsafe fn read(&self, Region { address, len }: Region, done: Done<Box<dyn Fetched>>) {
        let convert = move |reply: JsValue| match reply.dyn_into::<Uint8Array>() {
            Ok(bytes) => Ok(Box::new(bytes) as Box<dyn Fetched>),
            Err(_) => Err(error!(OutOfMemory, "read: there is no memory for a copy of {len} bytes; read slices")),
        };
        self.workers.read(address, len, self.callback(done, convert));
    }

    pub fn after(&self, done: Done<()>) {
        self.workers.after(self.callback(done, |_| Ok(())));
    }

    fn room(&self, plan: &Plan) -> Room {
        let workspace_bytes = padded(plan.workspace_words as u64 * size_of::<u64>() as u64);
        let launches = workspace_bytes * self.threads() as u64;
        let slots = launches + (plan.steps.len() * size_of::<Launch>()) as u64;
        Room { workspace_bytes, launches, slots, end: slots + (plan.slots.len() * size_of::<Region>()) as u64 }
    }

    pub fn room_for(&self, plan: &Plan) -> u64 {
        self.room(plan).end
    }

    /// # Safety
    ///
    /// As for [`Launch::run`], for each step; and the room must be allocated and apart from the slots.
    pub unsafe fn run(&self, Run { plan, slots, room, is_timed }: Run, done: Done<Report>) {
        let parts = self.room(plan);
        let [launches_at, slots_at] = [parts.launches, parts.slots].map(|offset| room.address + offset as usize);
        let launches: Vec<Launch> = plan.steps.iter().map(|step| step.launch).collect();
        self.workers.write(slots_at, &bytes_of(slots));

        // As `js/cpu/team.ts` reads it.
        let mut order = vec![slots_at, slots.len(), room.address, parts.workspace_bytes as usize];
        for (number, step) in plan.steps.iter().enumerate() {
            order.extend([launches_at + number * size_of::<Launch>(), step.launch.items(), step.grain]);
        }
        let timed_steps = if is_timed { plan.steps.len() } else { 0 };
        let done = self.callback(done, move |reply| Ok(report(&reply.unchecked_into(), timed_steps)));
        self.workers.run(launches_at, &bytes_of(&launches), &order, is_timed, done);
    }
}

/// The reply is the times, and then a step, an index and a bound for each bad index.
fn report(reply: &Float64Array, timed_steps: usize) -> Report {
    let mut milliseconds = reply.to_vec();
    let found = milliseconds.split_off(timed_steps);
    let found = found.as_chunks().0.iter();
    let bad_indices =
        found.map(|&[step, index, bound]| (step as usize, BadIndex { index: index as i32, bound: bound as usize }));
    Report { bad_indices: bad_indices.collect(), milliseconds }
}

impl Fetched for Uint8Array {
    fn to_vec(&self) -> Vec<u8> {
        Self::to_vec(self)
    }

    fn copy_to(&self, array: &Uint8Array) {
        array.set(self, 0);
    }
}
