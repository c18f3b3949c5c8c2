use std::ffi::{c_char, CStr};
use std::sync::atomic::{AtomicBool, Ordering};

extern "C" {
    fn check_c();
    fn check_cxx();
}

#[no_mangle]
unsafe extern "C" fn report(name: *const c_char, passed: bool) {
    println!("{} {}", CStr::from_ptr(name).to_string_lossy(), if passed { "ok" } else { "WRONG" });
}

static DROPPED: AtomicBool = AtomicBool::new(false);
struct Guard;
impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.store(true, Ordering::SeqCst);
    }
}
thread_local!(static GUARD: Guard = const { Guard });

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let caught = std::panic::catch_unwind(|| {
        let _guard = Guard;
        panic!()
    });
    unsafe {
        report(c"rust-unwinding".as_ptr(), caught.is_err() && DROPPED.swap(false, Ordering::SeqCst));
        std::thread::spawn(|| GUARD.with(|_| {})).join().unwrap();
        report(c"rust-thread-locals".as_ptr(), DROPPED.load(Ordering::SeqCst));
        check_c();
        check_cxx();
    }
}
