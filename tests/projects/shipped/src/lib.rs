#![allow(unused)]
use std::ffi::{c_char, c_void, CStr};
use std::ptr::{null, null_mut};

unsafe fn text(pointer: *const c_char) -> String {
    CStr::from_ptr(pointer).to_string_lossy().into_owned()
}

#[cfg(feature = "proj")]
#[link(name = "proj")]
extern "C" {
    fn proj_create(context: *mut c_void, definition: *const c_char) -> *mut c_void;
    fn proj_get_name(object: *mut c_void) -> *const c_char;
}

#[no_mangle]
pub extern "C" fn report() {
    #[cfg(feature = "alsa")]
    println!("alsa: {}", unsafe { text(alsa_sys::snd_strerror(0)) });

    #[cfg(feature = "archive")]
    println!("archive: {}", unsafe { libarchive3_sys::ffi::archive_version_number() } / 1_000_000);

    #[cfg(feature = "fonts")]
    unsafe {
        use fontconfig_sys::*;
        let first = FcStrListNext(FcConfigGetConfigFiles(FcInitLoadConfig()));
        println!("fonts: {}", text(first.cast()));
    }

    #[cfg(feature = "magic")]
    unsafe {
        let (magic, pdf) = (magic_sys::magic_open(magic_sys::MAGIC_MIME_TYPE as _), b"%PDF-1.4\n");
        assert_eq!(magic_sys::magic_load(magic, null()), 0, "no database");
        println!("magic: {}", text(magic_sys::magic_buffer(magic, pdf.as_ptr().cast(), pdf.len())));
    }

    #[cfg(feature = "onnx")]
    {
        let environment = ort::init().build().unwrap();
        println!("onnx: {}", ort::info().contains("ORT Build Info"));
        #[cfg(feature = "cuda")]
        {
            let provider = ort::ep::CUDA::default().build().error_on_failure();
            let builder = ort::session::Session::builder(&environment).unwrap();
            let error = builder.with_execution_providers([provider]).err();
            println!("cuda: {}", error.map_or("loaded".into(), |it| it.to_string()));
        }
    }

    #[cfg(feature = "postgres")]
    unsafe {
        let connection = pq_sys::PQconnectStart(c"host=/nowhere dbname=shop".as_ptr());
        println!("postgres: {}", text(pq_sys::PQdb(connection)));
    }

    #[cfg(feature = "proj")]
    println!("proj: {}", unsafe { text(proj_get_name(proj_create(null_mut(), c"EPSG:4326".as_ptr()))) });

    #[cfg(feature = "sqlite")]
    println!("sqlite: {}", unsafe { libsqlite3_sys::sqlite3_libversion_number() } / 1_000_000);

    // Checks the certificate in the file that CERTIFICATE names against the default trust store.
    #[cfg(feature = "tls")]
    if let Some(path) = std::env::var_os("CERTIFICATE") {
        use openssl::{stack::Stack, x509::store::X509StoreBuilder, x509::*};
        let certificate = X509::from_pem(&std::fs::read(path).unwrap()).unwrap();
        let mut store = X509StoreBuilder::new().unwrap();
        store.set_default_paths().unwrap();
        let (store, chain) = (store.build(), Stack::new().unwrap());
        let mut context = X509StoreContext::new().unwrap();
        println!("tls: {}", context.init(&store, &certificate, &chain, |it| it.verify_cert()).unwrap());
    }
}
