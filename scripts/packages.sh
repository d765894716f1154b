# shellcheck shell=bash
# What the other scripts share: the system's packages, and a virtual environment.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
has_package() { [[ $(LC_ALL=C apt-cache policy "$1" 2>/dev/null) =~ Candidate:\ [0-9] ]]; }

update_lists() {
  if ! command -v apt-get >/dev/null; then
    echo "This script needs Debian or Ubuntu. Elsewhere, see docs/development.md." >&2
    exit 2
  fi
  [[ -n ${LISTS_UPDATED:-} ]] || as_root apt-get update -q
  LISTS_UPDATED=1
}

install_packages() {
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  update_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "${missing[@]}"
}

# Debian 12 has clang 22 only among its security updates. Its installer and its containers list them; debootstrap does not.
add_security_updates() {
  local sources mirror list=/etc/apt/sources.list.d/bookworm-security.list
  # shellcheck disable=SC2016
  sources=$(apt-get indextargets --format '$(LABEL):$(CODENAME) $(REPO_URI)')
  [[ $sources != *:bookworm-security\ * && $sources =~ Debian:bookworm\ ([^[:space:]]+)/ ]] || return 0
  mirror=${BASH_REMATCH[1]}-security
  echo "Adding $mirror to apt's sources, in $list, for a clang that knows gfx950." >&2
  echo "deb $mirror bookworm-security main" | as_root tee "$list" >/dev/null
  if ! as_root apt-get update -q; then
    as_root rm "$list"
    echo "This mirror has no security updates. Add a source of bookworm-security to apt, and run this again." >&2
    exit 2
  fi
}

# Sets CLANG to a major version. gfx950 needs 20 or later; with an older one, the emulator runs gfx942 alone.
choose_clang() {
  for CLANG in 22 21 20; do
    if is_installed "clang-$CLANG"; then return; fi
  done
  update_lists
  has_package clang-22 || has_package clang-21 || has_package clang-20 || add_security_updates
  for CLANG in 22 21 20 19 18; do
    if has_package "clang-$CLANG"; then return; fi
  done
  echo "This system's packages have no clang 18 or later." >&2
  exit 2
}

# Puts the packages of a requirements file in build/venv.
install_requirements() {
  install_packages python3 python3-venv
  [[ -x build/venv/bin/pip ]] || /usr/bin/python3 -m venv build/venv
  build/venv/bin/pip install -q --disable-pip-version-check -r "$1"
}
