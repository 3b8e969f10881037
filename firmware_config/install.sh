#!/usr/bin/env bash
# Each release has a directory of its own, and one link says which is in use. So an upgrade that fails
# changes nothing, and going back needs no network.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
usage: install.sh [install | rollback | uninstall] [--dry-run] [--root DIR] [--python PYTHON]

  install     Install this checkout, or upgrade to it. The default.
  rollback    Go back to the release before.
  uninstall   Remove all but cell.toml, the records and the tokens.

  --dry-run   Show what would be done.
  --root DIR  Write only under DIR, and leave this machine's packages and services alone.
  --python    Python 3.10 to 3.14. The default is JetPack's, /usr/bin/python3.
END
}

# Of a release: the file, and where it goes.
declare -rA SYSTEM_FILES=(
    [systemd/gazepick.service]=/etc/systemd/system/gazepick.service
    [systemd/gazepick-engines.service]=/etc/systemd/system/gazepick-engines.service
    [systemd/gazepick-clocks.service]=/etc/systemd/system/gazepick-clocks.service
    [systemd/back-off.conf]=/etc/systemd/system/gazepick.service.d/back-off.conf
    [systemd/sysusers.conf]=/etc/sysusers.d/gazepick.conf
    [systemd/tmpfiles.conf]=/etc/tmpfiles.d/gazepick.conf
    [firmware_config/99-gazepick.rules]=/etc/udev/rules.d/99-gazepick.rules
    [firmware_config/gazepick.sh]=/usr/local/bin/gazepick
)
readonly UNITS=(gazepick.service gazepick-engines.service gazepick-clocks.service)

die() {
    echo "error: $*" >&2
    exit 1
}

run() {
    echo "+ $*"
    $dry_run || "$@"
}

# For what acts on the running system, and not on files.
run_live() {
    if [[ -z $root ]]; then run "$@"; else echo "- not with --root: $*"; fi
}

install_packages() {
    local wanted=(python3-venv libusb-1.0-0 libudev1 device-tree-compiler) missing=() package
    if [[ $(uname -m) == aarch64 ]]; then # ur_rtde has no wheel, and its build clones pybind11
        wanted+=(build-essential cmake git python3-dev libboost-{system,thread,program-options}-dev)
    fi
    if [[ -e $root/etc/nv_tegra_release ]]; then
        wanted+=(python3-libnvinfer)
    fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        run_live apt-get update
        run_live apt-get install --yes "${missing[@]}"
    fi
}

# The same checkout and Python give the same name, and so are built once.
release_name() {
    local version digest
    version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$checkout/pyproject.toml")
    digest=$(cd "$checkout" && {
        "$python" --version
        find appliance export train_sim firmware_config systemd docs pyproject.toml constraints.txt \
            -name __pycache__ -prune -o -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum)
    echo "$version-${digest:0:10}"
}

build_release() {
    local release=$prefix/$1
    [[ ! -e $release/complete ]] || return 0
    run rm -rf "$release"
    run mkdir -p "$release"
    # The cache keeps ur_rtde's wheel from one release to the next.
    run env PIP_CACHE_DIR="$prefix/pip-cache" "$checkout/firmware_config/build_environment.sh" "$python" "$release" ||
        die "the build failed, and the release in use is unchanged"
    run cp -R "$checkout"/{firmware_config,systemd,docs} "$release"
    run chmod -R a+rX "$release"
    run touch "$release/complete"
    run sync --file-system "$release"
}

has_back_off() {
    local version
    version=$(systemctl --version)
    [[ $version =~ ^systemd\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 254))
}

configure_system() {
    local release=$prefix/$1 file mode
    for file in "${!SYSTEM_FILES[@]}"; do
        [[ $file != */back-off.conf ]] || has_back_off || continue
        [[ $file == *.sh ]] && mode=755 || mode=644
        cmp -s "$release/$file" "$root${SYSTEM_FILES[$file]}" ||
            run install -D -m "$mode" "$release/$file" "$root${SYSTEM_FILES[$file]}"
    done
    [[ -e $root/etc/gazepick/cell.toml ]] ||
        run install -D -m 640 "$release/firmware_config/cell.toml" "$root/etc/gazepick/cell.toml"
    if ((EUID == 0)) || [[ -z $root ]]; then # nobody else can give files away
        run systemd-sysusers ${root:+"--root=$root"} "$root/etc/sysusers.d/gazepick.conf"
        run systemd-tmpfiles ${root:+"--root=$root"} --create "$root/etc/tmpfiles.d/gazepick.conf"
    fi
    run_live udevadm control --reload
    run_live udevadm trigger --subsystem-match=usb --subsystem-match=video4linux --subsystem-match=gpio
    run_live systemctl daemon-reload
}

# In one rename, so that a loss of power leaves the old link or the new.
point() {
    run ln -sfn "$2" "$prefix/$1.new"
    run mv -T "$prefix/$1.new" "$prefix/$1"
}

switch_to() {
    local release=$1 state=inactive
    if [[ $release == "$current" ]]; then
        configure_system "$release"
        return
    fi
    [[ -n $root ]] || state=$(systemctl is-active gazepick.service) || true
    if [[ -n $current ]]; then
        run_live systemctl stop "${UNITS[@]}" || true # an install that was cut short has no units yet
        point previous "$current"
    fi
    point current "$release"
    previous=$current current=$release
    configure_system "$release"
    if [[ $state == active || $state == activating ]]; then
        run_live systemctl start gazepick.service ||
            die "the service did not start: see journalctl -u gazepick, or run install.sh rollback"
    fi
}

install_checkout() {
    [[ -e $checkout/pyproject.toml ]] || die "run install.sh from a checkout of gazepick"
    "$python" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (3, 14))' 2>/dev/null ||
        die "$python is not Python 3.10 to 3.14: name one with --python"
    local release old
    release=releases/$(release_name)
    install_packages
    build_release "$release"
    switch_to "$release"
    for old in "$prefix"/releases/*; do
        [[ ! -e $old || $old == "$prefix/$current" || $old == "$prefix/$previous" ]] || run rm -rf "$old"
    done
    $dry_run || echo "Installed ${current#*/}. Go on with $prefix/current/docs/commissioning.md."
}

roll_back() {
    [[ -n $previous ]] || die "there is no earlier release to go back to"
    switch_to "$previous"
    $dry_run || echo "Went back to ${current#*/}."
}

uninstall() {
    local file
    if [[ -e $root${SYSTEM_FILES[systemd/gazepick.service]} ]]; then
        run_live systemctl disable --now "${UNITS[@]}"
    fi
    for file in "${SYSTEM_FILES[@]}"; do
        run rm -f "$root$file"
    done
    run rm -rf "$prefix" "$root/var/cache/gazepick"
    run_live systemctl daemon-reload
    run_live udevadm control --reload
    $dry_run || echo "Kept $root/etc/gazepick, $root/var/lib/gazepick and the user who owns them."
}

action=install_checkout dry_run=false root="" python=/usr/bin/python3
while (($#)); do
    case $1 in
    install) action=install_checkout ;;
    rollback) action=roll_back ;;
    uninstall) action=uninstall ;;
    --dry-run) dry_run=true ;;
    --root | --python)
        [[ -n ${2:-} && $2 != -* ]] || die "$1 needs a value"
        if [[ $1 == --root ]]; then root=$(realpath -m "$2"); else python=$2; fi
        shift
        ;;
    -h | --help) usage && exit ;;
    *) die "unknown argument $1: see --help" ;;
    esac
    shift
done
[[ $root != / ]] || die "leave --root out to install on this machine"
[[ -n $root ]] || $dry_run || ((EUID == 0)) || die "run this with sudo, or try --dry-run"

checkout=$(cd "$(dirname "$0")/.." && pwd)
prefix=$root/opt/gazepick
current=$(readlink "$prefix/current" || true)
previous=$(readlink "$prefix/previous" || true)
"$action"
