fn main() {
    plugin::report();
}
