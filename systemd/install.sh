#!/usr/bin/env bash
# Installs, upgrades and removes gaitwatch as a systemd service.
# shellcheck source-path=SCRIPTDIR
set -euo pipefail
shopt -s nullglob inherit_errexit
umask 022 # the service's user must be able to read what is installed
export ORT_DISABLE_TELEMETRY=1
unset PYTHONPATH GAITWATCH_CONFIG GAITWATCH_STATE GAITWATCH_MODEL

here=$(dirname "$(realpath "$0")")
source "$here/installer/common.sh"
source "$here/installer/machine.sh"
source "$here/installer/release.sh"
source "$here/installer/settings.sh"
source "$here/installer/broker.sh"
source "$here/installer/service.sh"
source "$here/installer/prepare.sh"

usage() {
    cat <<'END'
Usage: install.sh [OPTION]...        install, or upgrade and go back if the new release is not healthy
         --source CAMERA             for a new config file: picamera:N, jetson:N, usb:N, rtsp://… or loop:FILE
         --broker ADDRESS            for a new config file: HOST, HOST:PORT or mqtts://HOST; it is tried first
           --username NAME           its login, which a terminal asks for if it is needed
           --password-file FILE
           --ca-file FILE            the authority of its certificate
           --allow-plaintext         agree to no TLS, as Home Assistant's stock broker needs
           --home-assistant          announce the box to Home Assistant
           --no-broker-check         install though the broker is not up
         --settings DIR              use the files that `gaitwatch gallery provision` wrote
         --gpu-wheel FILE            use NVIDIA's onnxruntime-gpu wheel, now and in later upgrades
         --no-gpu                    go back to the CPU
         --host                      install a host, which publishes the gallery, in place of a camera box
         --wait SECONDS              how long a new release may take to become healthy (60)
       install.sh rollback           go back to the previous release
       install.sh uninstall          remove the software, and keep the settings, gallery and outbox
         --purge                     erase those too
       install.sh prepare DIR        make a folder from which to install with no network
         --arch aarch64|x86_64       the box's processor (aarch64)
         --python "3.X ..."          the box's Python (3.10 3.11 3.13)
END
}

install_or_upgrade() {
    check_machine
    old=$(release_at current)
    choose_role
    check_sources
    check_given_settings
    check_broker_options
    trap undo_install EXIT
    trap 'exit 1' HUP INT TERM PIPE

    install_packages # which may bring Python, or the broker itself
    check_broker
    make_user_and_folders
    build_release
    place_settings
    note_health
    switched=yes
    activate "$new"
    comes_up || die "the new release did not come up healthy"
    trap - EXIT

    keep_releases "$new" "$old"
    report
}

# On any failure or interruption. A first install that got as far as starting stays, so that it can be mended.
undo_install() {
    trap '' HUP INT TERM PIPE # the terminal may have gone
    set +e
    if [[ $switched ]]; then
        show_journal
        [[ $old ]] || die "mend what is named above, then run \`sudo systemctl restart gaitwatch\`"
    fi
    restore_settings
    if [[ $switched ]]; then
        activate "$old"
        start_again || warn "the old release does not start either"
        warn "went back to the old release, ${old##*/}"
    fi
    [[ -z $new ]] || rm -rf "$new"
    exit 1
}

rollback() {
    old=$(release_at current)
    new=$(release_at previous)
    [[ $new ]] || die "there is no previous release"
    choose_role
    note_health
    activate "$new"
    keep_releases "$new" "$old"
    start_again || die "the previous release does not start; \`install.sh rollback\` again returns to the later one"
    say "Went back to release ${new##*/}."
}

uninstall() {
    remove_units
    rm -rf "$WRAPPER" "$PREFIX" "$CACHE"
    if [[ $purge ]]; then
        rm -rf "$ETC" "$STATE" "$HOST_STATE" "$PUBLISHED" "$UNITS"/gaitwatch{,-serve,-record,-fleet,-publish}.{service,timer}.d
        if getent passwd gaitwatch >/dev/null; then userdel gaitwatch; fi
        if getent group gaitwatch >/dev/null; then groupdel gaitwatch; fi
        say "gaitwatch is removed, with its settings, gallery and outbox."
    else
        say "gaitwatch is removed. Its settings, gallery and outbox are kept; \`uninstall --purge\` erases them."
    fi
}

command=install
case ${1-} in install | rollback | uninstall | prepare) command=$1 && shift ;; esac
camera='' broker='' settings='' gpu_wheel='' no_gpu='' role='' wait_s=60 purge='' out='' arch=aarch64
pythons='3.10 3.11 3.13' old='' new='' switched=''
username='' password_file='' ca_file='' allow_plaintext='' home_assistant='' no_broker_check=''

while (($#)); do
    case $1 in
    --source | --broker | --username | --password-file | --ca-file | --settings | --gpu-wheel | \
        --wait | --arch | --python)
        [[ ${2-} && $2 != --* ]] || die "$1 needs a value"
        option=$1 value=$2
        shift
        ;;
    *) option=$1 ;;
    esac
    shift
    case $command:$option in
    *:-h | *:--help) usage && exit ;;
    install:--source) camera=$value ;;
    install:--broker) broker=$value ;;
    install:--username) username=$value ;;
    install:--password-file) password_file=$value ;;
    install:--ca-file) ca_file=$value ;;
    install:--allow-plaintext) allow_plaintext=yes ;;
    install:--home-assistant) home_assistant=yes ;;
    install:--no-broker-check) no_broker_check=yes ;;
    install:--settings) settings=$value ;;
    install:--gpu-wheel) gpu_wheel=$value ;;
    install:--no-gpu) no_gpu=yes ;;
    install:--host) role=host ;;
    install:--wait) wait_s=$value ;;
    uninstall:--purge) purge=yes ;;
    prepare:--arch) arch=$value ;;
    prepare:--python) pythons=$value ;;
    prepare:[!-]*) [[ -z $out ]] || die "prepare takes one folder" && out=$option ;;
    *) die "$command does not take $option; see install.sh --help" ;;
    esac
done
[[ $wait_s =~ ^[1-9][0-9]*$ ]] || die "--wait takes a number of seconds"

if [[ $command == prepare ]]; then
    prepare
    exit
fi
((EUID == 0)) || die "run this with sudo"
[[ -d /run/systemd/system ]] || die "this machine does not run systemd"
exec 9>/run/gaitwatch-install.lock
flock --nonblock 9 || die "another install.sh is running"
case $command in
install) install_or_upgrade ;;
rollback) rollback ;;
uninstall) uninstall ;;
esac
