#!/usr/bin/env bash
# Builds every fuzz target by the conventions of OSS-Fuzz: with $CXX, $CXXFLAGS and
# $LIB_FUZZING_ENGINE, in $WORK, into $OUT.
set -euo pipefail

source=$(realpath "$(dirname "$0")/..")
: "${CXX:?}" "${CXXFLAGS:?}" "${LIB_FUZZING_ENGINE:?}" "${OUT:?}"
work=$(realpath -m "${WORK:-$source/build}/oss-fuzz")
mkdir -p "$OUT/lib"
out=$(realpath "$OUT")

# The engine's compiler is often newer than ours, so its warnings do not stop the build.
# shellcheck disable=SC2016  # $ORIGIN is for the loader.
cmake -S "$source" -B "$work" -G Ninja --fresh --log-level=WARNING \
  -DCMAKE_CXX_COMPILER="$CXX" -DCMAKE_CXX_FLAGS="$CXXFLAGS -w" -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_BUILD_RPATH='$ORIGIN/lib' -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags \
  -DFABSCOPE_GUI=OFF -DFABSCOPE_TESTS=OFF -DFABSCOPE_FUZZING_ENGINE="$LIB_FUZZING_ENGINE"
cmake --build "$work" --target fabscope-worker

# The machines that run the targets have only the C library.
ldd "$work/fabscope-worker" |
  awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ { print $3 }' |
  xargs -r cp -L -t "$out/lib"

rm -rf "$work/inputs"
"$work/fabscope-worker" --export "$work/inputs"
for folder in "$work"/inputs/*/; do
  target=$(basename "$folder")
  name=$out/fuzz-$target
  # The worker takes its target from its own name.
  ln -f "$work/fabscope-worker" "$name" 2>/dev/null || cp "$work/fabscope-worker" "$name"
  cp "$work/inputs/$target.options" "$name.options"
  if [[ -s $work/inputs/$target.dict ]]; then cp "$work/inputs/$target.dict" "$name.dict"; fi
  if [[ -d $source/fuzz/corpus/$target ]]; then cp -r "$source/fuzz/corpus/$target/." "$folder"; fi
  if [[ -n $(ls "$folder") ]]; then
    (cd "$folder" && cmake -E tar cf "${name}_seed_corpus.zip" --format=zip -- *)
  fi
done
