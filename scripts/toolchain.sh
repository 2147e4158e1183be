# shellcheck shell=bash
# Tools for the scripts here and for tests/run, which source this in the repository's root. A missing
# tool is installed into .tools on first use.
tools=$PWD/.tools
mkdir -p "$tools"

# tests/run sets BUILD_PROFILE=dev, so that the packages reuse the unoptimized build of the tests.
export BUILD_PROFILE=${BUILD_PROFILE:-release}

# run_once_per_content FILE NAME COMMAND...: runs COMMAND unless it has already succeeded for this content of
# FILE.
run_once_per_content() {
  local file=$1 stamp=$tools/$2.done
  shift 2
  cmp -s "$file" "$stamp" || { "$@"; cp "$file" "$stamp"; }
}

# run_run_cargo_for_target_target TARGET ARG...: runs cargo from the first toolchain that has TARGET: the default one,
# conda-forge's or rustup's. The output is in .tools/target-cross.
run_cargo_for_target() {
  local target=$1 conda=$tools/rust-cross path=$PATH subcommand=install
  shift
  if [ -d "$(rustc --print sysroot)/lib/rustlib/$target" ]; then
    :
  elif [ -d "$conda/lib/rustlib/$target" ]; then
    path=$conda/bin:$PATH
  elif command -v micromamba >/dev/null; then
    [ -d "$conda" ] || subcommand=create
    micromamba $subcommand --quiet --yes --prefix "$conda" -c conda-forge rust=1.96.0 "rust-std-$target=1.96.0"
    path=$conda/bin:$PATH
  else
    rustup target add "$target"
  fi
  PATH=$path CARGO_TARGET_DIR=$tools/target-cross cargo "$1" --target "$target" "${@:2}"
}

install_npm_tools() {
  [ -d npm/node_modules ] || rm -f "$tools/npm.done"
  run_once_per_content npm/package.json npm \
    npm install --prefix npm --prefer-offline --no-audit --no-fund --no-package-lock --loglevel error
}
