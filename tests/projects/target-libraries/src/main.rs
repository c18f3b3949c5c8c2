use std::ptr::null_mut;

fn main() {
    println!("on {}, built with {}", std::env::consts::ARCH, env!("BUILT_WITH"));
    unsafe {
        let mut database = null_mut();
        libsqlite3_sys::sqlite3_open(c":memory:".as_ptr(), &mut database);
        let statements = c"create table t (a); insert into t values (1), (2)";
        libsqlite3_sys::sqlite3_exec(database, statements.as_ptr(), None, null_mut(), null_mut());
        println!("SQLite: {} rows", libsqlite3_sys::sqlite3_changes(database));

        let mut digest = [0; 32];
        openssl_sys::SHA256(b"abc".as_ptr(), 3, digest.as_mut_ptr());
        println!("OpenSSL: {:02x?}", &digest[..2]);

        let surface = cairo_sys::cairo_image_surface_create(cairo_sys::FORMAT_A_RGB32, 1, 1);
        let pen = cairo_sys::cairo_create(surface);
        cairo_sys::cairo_set_source_rgb(pen, 1.0, 0.0, 1.0);
        cairo_sys::cairo_paint(pen);
        println!("cairo: {:x}", *cairo_sys::cairo_image_surface_get_data(surface).cast::<u32>());

        let message = libdbus_sys::dbus_message_new_signal(c"/a".as_ptr(), c"a.b".as_ptr(), c"Ping".as_ptr());
        println!("D-Bus: {:?}", std::ffi::CStr::from_ptr(libdbus_sys::dbus_message_get_member(message)));
    }
}
