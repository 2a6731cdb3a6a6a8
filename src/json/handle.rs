//! A hold on a JavaScript value. `web.js` has the table of values, and says what a handle's bits mean.

use std::cell::RefCell;
use std::num::NonZeroI32;

use wasm_bindgen::prelude::*;

use super::Kind;

#[wasm_bindgen(module = "/src/json/web.js")]
extern "C" {
    fn hold(value: JsValue) -> i32;
    #[wasm_bindgen(js_name = holdString)]
    fn hold_string(text: &str) -> i32;
    fn peek(handle: i32) -> JsValue;
    fn release(handle: i32);
}

pub(super) const MISSING: i32 = 8;
pub(super) const NULL: i32 = 17;
pub(super) const FALSE: i32 = 26;
/// The last of the fixed handles, which need no release.
pub(super) const TRUE: i32 = 34;

pub(super) struct Handle(NonZeroI32);

impl Handle {
    /// Takes over a handle that JavaScript has made.
    pub fn new(raw: i32) -> Handle {
        Handle(NonZeroI32::new(raw).unwrap_or(NonZeroI32::MIN))
    }

    pub fn raw(&self) -> i32 {
        self.0.get()
    }

    pub fn kind(&self) -> Kind {
        match self.raw() & 7 {
            0 => Kind::Missing,
            1 => Kind::Null,
            2 => Kind::Bool,
            3 => Kind::Number,
            4 => Kind::String,
            5 => Kind::Array,
            _ => Kind::Object,
        }
    }

    pub fn value(&self) -> JsValue {
        peek(self.raw())
    }
}

impl Default for Handle {
    fn default() -> Self {
        Handle::new(MISSING)
    }
}

thread_local! {
    /// How many clones each slot's handle has. They are counted here, so that cloning takes no crossing.
    static CLONES: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

fn slot(raw: i32) -> usize {
    (raw >> 3) as usize
}

/// Another hold on the same slot.
fn share(raw: i32) -> Handle {
    if raw > TRUE {
        CLONES.with_borrow_mut(|clones| {
            while clones.len() <= slot(raw) {
                clones.push(0);
            }
            clones.get_mut(slot(raw)).map(|count| *count += 1)
        });
    }
    Handle::new(raw)
}

impl Clone for Handle {
    fn clone(&self) -> Self {
        share(self.raw())
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.raw() > TRUE {
            CLONES.with_borrow_mut(|clones| match clones.get_mut(slot(self.raw())) {
                Some(count @ 1..) => *count -= 1,
                _ => release(self.raw()),
            });
        }
    }
}

impl From<JsValue> for Handle {
    fn from(value: JsValue) -> Self {
        Handle::new(hold(value))
    }
}

const REMEMBERED_STRINGS: usize = 4096;
const LONGEST_REMEMBERED: usize = 48;

type Remembered = Option<Box<(Box<str>, Handle)>>;

thread_local! {
    /// Decoding a key costs far more than looking it up, so short strings are kept, one for each bucket of addresses.
    static STRINGS: RefCell<[Remembered; REMEMBERED_STRINGS]> = const { RefCell::new([const { None }; _]) };
    static LAST_LONG_STRING: RefCell<Option<Handle>> = const { RefCell::new(None) };
}

/// A raw handle on `text` as a JavaScript string, good until the next call.
pub(super) fn lend(text: &str) -> i32 {
    let decode = || Handle::new(hold_string(text));
    if text.len() > LONGEST_REMEMBERED {
        return LAST_LONG_STRING.with_borrow_mut(|last| last.insert(decode()).raw());
    }
    STRINGS.with_borrow_mut(|strings| match strings.get_mut(text.as_ptr().addr() % REMEMBERED_STRINGS) {
        Some(Some(known)) if *known.0 == *text => known.1.raw(),
        bucket => bucket.map_or(MISSING, |bucket| bucket.insert(Box::new((text.into(), decode()))).1.raw()),
    })
}

/// It is not remembered, as its address won't come again.
impl From<String> for Handle {
    fn from(text: String) -> Self {
        Handle::new(hold_string(&text))
    }
}

impl From<&str> for Handle {
    fn from(text: &str) -> Self {
        if text.len() > LONGEST_REMEMBERED { Handle::new(hold_string(text)) } else { share(lend(text)) }
    }
}
