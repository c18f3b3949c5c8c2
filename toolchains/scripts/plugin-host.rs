// Loads the library that its first argument names, in the plainest way. On Windows it then prints the path of every
// module in the process. Further arguments are variables that name a library, which is loaded too.
use std::env;
use std::ffi::OsStr;
use std::process::exit;

fn main() {
    let mut words = env::args_os().skip(1);
    system::load(&words.next().unwrap());
    for variable in words {
        match env::var_os(&variable) {
            Some(path) => system::load(&path),
            None => fail(&variable, "it is not set"),
        }
    }
    #[cfg(windows)]
    system::print_modules();
}

fn fail(what: &OsStr, why: impl std::fmt::Display) -> ! {
    eprintln!("{}: {}", what.to_string_lossy(), why);
    exit(127)
}

#[cfg(unix)]
mod system {
    use std::ffi::{CStr, CString, OsStr};
    use std::os::raw::c_char;
    use std::os::unix::ffi::OsStrExt;

    const BIND_NOW: i32 = 2;

    extern "C" {
        fn dlopen(path: *const c_char, flags: i32) -> usize;
        fn dlerror() -> *const c_char;
    }

    pub fn load(path: &OsStr) {
        let name = CString::new(path.as_bytes()).unwrap();
        if unsafe { dlopen(name.as_ptr(), BIND_NOW) } == 0 {
            super::fail(path, unsafe { CStr::from_ptr(dlerror()) }.to_string_lossy());
        }
    }
}

#[cfg(windows)]
mod system {
    use std::ffi::OsStr;
    use std::os::windows::ffi::OsStrExt;

    extern "system" {
        fn GetCurrentProcess() -> usize;
        fn GetModuleFileNameW(module: usize, path: *mut u16, room: u32) -> u32;
        fn K32EnumProcessModules(process: usize, modules: *mut usize, bytes: u32, needed: *mut u32) -> i32;
        fn LoadLibraryW(path: *const u16) -> usize;
    }

    pub fn load(path: &OsStr) {
        let name: Vec<u16> = path.encode_wide().chain([0]).collect();
        if unsafe { LoadLibraryW(name.as_ptr()) } == 0 {
            super::fail(path, std::io::Error::last_os_error());
        }
    }

    pub fn print_modules() {
        let (mut modules, mut needed) = ([0usize; 2048], 0);
        let bytes = std::mem::size_of_val(&modules) as u32;
        unsafe { K32EnumProcessModules(GetCurrentProcess(), modules.as_mut_ptr(), bytes, &mut needed) };
        let mut path = vec![0u16; 32768];
        for module in modules.into_iter().filter(|module| *module != 0) {
            let length = unsafe { GetModuleFileNameW(module, path.as_mut_ptr(), path.len() as u32) };
            println!("module {}", String::from_utf16_lossy(&path[..length as usize]));
        }
    }
}
