#include <iostream>

int main() { std::cout << "built with " BUILT_WITH "\n"; }
