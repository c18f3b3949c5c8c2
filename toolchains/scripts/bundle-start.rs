// Linked into each program and library of a bundle. When that is loaded, this tells the bundle's libraries where it is.
// It is linked as a plain object, so it may call nothing but the system.
#![no_std]

struct Setting {
    variable: *const Character,
    /// From the folder of this program or library, unless it starts with a slash. It is skipped if nothing is there.
    path: *const Character,
    overrides_user: bool,
}

const SETTINGS: &[Setting] = &[{settings}];

/// On Linux a program's rpath serves every library in the process, but a plug-in's does not. So a plug-in loads these.
const PRELOADED: &[*const Character] = &[{preloaded}];

#[used]
#[cfg_attr(target_os = "linux", link_section = ".init_array.00099")]
#[cfg_attr(target_os = "macos", link_section = "__DATA,__mod_init_func,mod_init_funcs")]
#[cfg_attr(windows, link_section = ".CRT$XCT")]
static START: unsafe extern "C" fn() = system::start;

use system::Character;

#[cfg(unix)]
mod system {
    use core::mem::MaybeUninit;

    pub type Character = u8;
    const ROOM: usize = 4096;
    const BIND_LAZILY: i32 = 1;

    #[repr(C)]
    struct Module {
        path: *const u8,
        base: usize,
        symbol: [usize; 2],
    }

    extern "C" {
        fn dladdr(address: usize, module: *mut Module) -> i32;
        fn dlopen(path: *const u8, flags: i32) -> usize;
        fn realpath(path: *const u8, real: *mut u8) -> *mut u8;
        fn setenv(name: *const u8, value: *const u8, overwrite: i32) -> i32;
        fn snprintf(text: *mut u8, room: usize, format: *const u8, ...) -> i32;
        fn strrchr(text: *const u8, wanted: i32) -> *mut u8;
    }

    unsafe fn module_at(address: usize) -> Module {
        let mut module = Module { path: b"\0".as_ptr(), base: 0, symbol: [0; 2] };
        dladdr(address, &mut module);
        module
    }

    #[cfg(target_os = "linux")]
    unsafe fn is_linux_program(own: &Module) -> bool {
        extern "C" {
            fn getauxval(kind: usize) -> usize;
        }
        const PROGRAMS_HEADERS: usize = 3;
        module_at(getauxval(PROGRAMS_HEADERS)).base == own.base
    }

    #[cfg(not(target_os = "linux"))]
    unsafe fn is_linux_program(_: &Module) -> bool {
        false
    }

    pub unsafe extern "C" fn start() {
        let mut buffers = MaybeUninit::<[u8; 3 * ROOM]>::uninit();
        let folder = buffers.as_mut_ptr() as *mut u8;
        let (joined, real) = (folder.add(ROOM), folder.add(2 * ROOM));
        let own = module_at(start as *const () as usize);
        let is_program = is_linux_program(&own);
        // For a program, glibc gives only argv[0].
        if realpath(if is_program { b"/proc/self/exe\0".as_ptr() } else { own.path }, folder).is_null() {
            return;
        }
        *strrchr(folder, b'/' as i32) = 0;
        for setting in super::SETTINGS {
            let start = if *setting.path == b'/' { b"\0".as_ptr() } else { folder };
            snprintf(joined, ROOM, b"%s/%s\0".as_ptr(), start, setting.path);
            if !realpath(joined, real).is_null() {
                setenv(setting.variable, real, setting.overrides_user as i32);
            }
        }
        for path in super::PRELOADED {
            if !is_program {
                snprintf(joined, ROOM, b"%s/%s\0".as_ptr(), folder, *path);
                dlopen(joined, BIND_LAZILY);
            }
        }
    }
}

#[cfg(windows)]
mod system {
    use core::mem::MaybeUninit;

    pub type Character = u16;
    const ROOM: usize = 32768;
    const BY_ADDRESS_WITHOUT_HOLDING: u32 = 6;
    const NO_SUCH_FILE: u32 = u32::MAX;
    const PATH: [u16; 5] = [b'P' as u16, b'A' as u16, b'T' as u16, b'H' as u16, 0];
    const OPENS_LIBRARIES_BY_NAME: bool = {opens-libraries-by-name};

    static mut BUFFER: MaybeUninit<[u16; 2 * ROOM]> = MaybeUninit::uninit();

    extern "C" {
        fn AddDllDirectory(folder: *const u16) -> usize;
        fn GetEnvironmentVariableW(name: *const u16, value: *mut u16, room: u32) -> u32;
        fn GetFileAttributesW(path: *const u16) -> u32;
        fn GetModuleFileNameW(module: usize, path: *mut u16, room: u32) -> u32;
        fn GetModuleHandleExW(flags: u32, address: usize, module: *mut usize) -> i32;
        fn GetModuleHandleW(name: usize) -> usize;
        fn SetEnvironmentVariableW(name: *const u16, value: *const u16) -> i32;
        fn _wputenv_s(name: *const u16, value: *const u16) -> i32; // for the C runtime's copy too
        fn lstrcpyW(to: *mut u16, from: *const u16) -> *mut u16;
        fn wcsrchr(text: *const u16, wanted: u16) -> *mut u16;
    }

    pub unsafe extern "C" fn start() {
        let path = core::ptr::addr_of_mut!(BUFFER) as *mut u16;
        let mut module = 0;
        GetModuleHandleExW(BY_ADDRESS_WITHOUT_HOLDING, start as *const () as usize, &mut module);
        GetModuleFileNameW(module, path, ROOM as u32);
        let slash = wcsrchr(path, b'\\' as u16);
        if slash.is_null() {
            return;
        }
        for setting in super::SETTINGS {
            lstrcpyW(slash.add(1), setting.path);
            let is_free = setting.overrides_user || GetEnvironmentVariableW(setting.variable, path, 0) == 0;
            if is_free && GetFileAttributesW(path) != NO_SUCH_FILE {
                _wputenv_s(setting.variable, path);
            }
        }

        // Windows does not search a plug-in's folder. The host decides which of these two it heeds.
        if OPENS_LIBRARIES_BY_NAME && module != GetModuleHandleW(0) {
            *slash = 0;
            AddDllDirectory(path);
            if GetEnvironmentVariableW(PATH.as_ptr(), slash.add(1), ROOM as u32) != 0 {
                *slash = b';' as u16;
            }
            SetEnvironmentVariableW(PATH.as_ptr(), path);
        }
    }
}
