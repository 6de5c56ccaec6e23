"""The Conan 2 recipe: `conan create cmake` in a checkout. See docs/installing.md."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy


class Seriate(ConanFile):
    name = "seriate"
    description = "Puts out-of-order events back in order"
    license = "BSL-1.0"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"snapshot": [True, False]}
    default_options = {"snapshot": True}
    generators = "CMakeDeps"
    no_copy_source = True

    def set_version(self):
        header = Path(self.recipe_folder, "../include/seriate/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define SERIATE_VERSION_[A-Z]+ (\d+)", header))

    def export_sources(self):
        for pattern in "CMakeLists.txt", "LICENSE", "cmake/*.cmake", "cmake/*.in", "include/*":
            copy(self, pattern, Path(self.recipe_folder).parent, self.export_sources_folder)

    def requirements(self):
        self.requires("boost/[>=1.74.0]")
        if self.options.snapshot:
            self.requires("xxhash/[>=0.8.0]")

    def validate(self):
        if self.settings.compiler.get_safe("cppstd"):
            check_min_cppstd(self, 20)

    def package_id(self):
        self.info.clear()

    def layout(self):
        cmake_layout(self)

    def generate(self):
        toolchain = CMakeToolchain(self)
        for part in "TESTS", "BENCH", "EXAMPLES":
            toolchain.cache_variables[f"SERIATE_BUILD_{part}"] = False
        toolchain.generate()

    def package(self):
        cmake = CMake(self)
        cmake.configure()
        cmake.install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self):
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        # CMake users get the library's own package files, and so the same targets as by any other way.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/seriate"]
