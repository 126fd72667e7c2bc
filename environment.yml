# What `./dev` sets up from conda-forge where it cannot use Debian 12's packages.
name: fabscope
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=19
  - clangxx=19
  - compiler-rt=19
  - lld=19
  - llvm-tools=19
  - binutils
  # The headers of the newest libstdc++ that is older than clang 19.
  - libstdcxx-devel_linux-64=14
  - libgcc-devel_linux-64=14
  # The C library of Rocky 8, so that the programs run there and on anything newer.
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - make
  - ccache
  - pkg-config

  - capnproto=1
  - cli11=2
  - elfutils
  # Version 11 moved `join` and `format` to other headers, which Debian 12 would not notice.
  - fmt=10
  - libarchive
  - libboost-devel=1.86
  - libdeflate
  # This version has its headers and programs in the same package.
  - libfabric=1.22
  - liblzma-devel
  - libsqlite
  - nlohmann_json=3
  # The newest ping-pong programs need ibv_alloc_buf, which the simulated adapter does not offer.
  - rdma-core=55
  - re2
  - utfcpp=4
  - vectorscan
  - xxhash
  - zlib
  - zstd

  # The window. Font Awesome 4.7 has no package of its own, and QtAwesome dropped it in 1.4.
  - glfw=3
  - imgui=1.92
  - libgl-devel
  - libpng
  - mesalib
  - font-inter
  - font-ttf-dejavu
  - python=3.12
  - qtawesome=1.3

  # The tests.
  - benchmark
  - conda-gcc-specs
  - gcc=14
  - gmock
  - gtest
  - patchelf
  - python-xxhash
  - scapy
  - verilator
  - xz
