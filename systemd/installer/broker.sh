# shellcheck shell=bash
# The broker of a new config file: consent to plain text, its login, and whether it takes that.

readonly NEEDS_CONSENT=3 NEEDS_LOGIN=4 # the exit statuses of broker.py
password=''

check_broker_options() {
    [[ $broker || -z $username$password_file$ca_file$allow_plaintext$home_assistant ]] ||
        die "a login, --ca-file, --allow-plaintext and --home-assistant go with --broker"
    [[ $password_file ]] || return 0
    [[ $username ]] || die "--password-file goes with --username"
    [[ -r $password_file && ! -d $password_file ]] || die "$password_file: cannot read the password"
    password=$(<"$password_file")
    [[ $password ]] || die "$password_file should hold a password, but is empty"
}

# At a terminal, it asks for what the options left out.
check_broker() {
    [[ $broker && ! -e $CONFIG ]] || return 0
    local fault status
    if [[ $username && -z $password && -t 0 ]]; then ask_password; fi
    while true; do
        status=0
        fault=$(try_broker) || status=$?
        if ((status == 0)); then
            break
        elif ((status == NEEDS_CONSENT)); then
            ask_consent "$fault"
        elif ((status == NEEDS_LOGIN)) && [[ -t 0 ]]; then
            read -rp "The broker needs a login. User name: " username || true
            [[ $username ]] || die "$fault"
            ask_password
        else
            die "$fault"
        fi
    done
    [[ $no_broker_check ]] || say "The broker lets this box in."
}

try_broker() {
    printf %s "$password" | "$PYTHON" -I "$here/installer/broker.py" --broker="$broker" \
        --username="$username" --ca-file="$ca_file" --allow-plaintext="$allow_plaintext" \
        --offline="$no_broker_check"
}

ask_consent() {
    local answer=''
    if [[ -t 0 ]]; then
        warn "$1"
        read -rp "Use plain text, as Home Assistant's stock broker does? [y/N] " answer || true
    fi
    [[ $answer == [yY]* ]] || die "$1; write mqtts://HOST, or give --allow-plaintext"
    allow_plaintext=yes
}

ask_password() {
    IFS= read -rsp "The password of $username at the broker: " password || true
    echo >&2
}

# The lines of the example config that the options turn on, as first_config.py takes them.
broker_settings() {
    [[ -z $username ]] || echo "--username=$username"
    [[ -z $password ]] || echo --password
    [[ -z $ca_file ]] || echo --ca-file
    [[ -z $allow_plaintext ]] || echo --allow-plaintext
    [[ -z $home_assistant ]] || echo --home-assistant
}

place_broker_files() {
    [[ -z $password ]] || printf '%s\n' "$password" | place /dev/stdin "$ETC/mqtt-password"
    [[ -z $ca_file || $ca_file -ef $ETC/ca.pem ]] || place "$ca_file" "$ETC/ca.pem"
}
