# shellcheck shell=bash
# The config file and the secrets beside it.

readonly CONFIG=$ETC/gaitwatch.toml PROVISIONED=(gaitwatch.toml box.key mqtt-password ca.pem)
readonly BLANK_CONFIG=blank-box.toml
backup=''

check_given_settings() {
    [[ $role == box || -z $camera$broker$settings ]] || die "--source, --broker and --settings are for a camera box"
    if [[ $settings ]]; then
        [[ -z $camera$broker ]] || die "--settings says which camera and broker; leave out --source and --broker"
        [[ ! -e $settings/unfinished ]] || die "$settings: \`gallery provision\` did not finish; run it again"
        [[ -f $settings/gaitwatch.toml ]] || check_new_keys
        [[ ! $settings -ef $ETC ]] || die "$settings: these settings are in place already; leave out --settings"
    elif [[ $camera$broker && -e $CONFIG ]]; then
        warn "$CONFIG is kept as it is, so --source and --broker have no effect; use \`gaitwatch setup\`"
    fi
}

# What `gallery provision --replace` writes.
check_new_keys() {
    [[ -f $settings/box.key ]] || die "$settings: there is no gaitwatch.toml in it, and no box.key"
    if [[ ! -e $CONFIG ]]; then
        [[ -f $settings/$BLANK_CONFIG ]] || die "$settings: it has keys alone, and this box has no config file"
    elif ! grep -Eq "^[^#]*[\"']($ETC/|\./)?box\.key[\"']" "$CONFIG"; then
        die "$CONFIG does not use $ETC/box.key; put the new keys where it says, and reload"
    fi
}

place_settings() {
    if [[ $settings ]]; then
        copy_provisioned
    elif [[ ! -e $CONFIG ]]; then
        first_config >"$new/config"
        place_broker_files
        place "$new/config" "$CONFIG"
        rm "$new/config"
    fi
}

place() { install -m 640 -g gaitwatch "$1" "$2"; }

first_config() {
    local -A usual=([pi]=picamera:0 [jetson]=jetson:0 [other]=usb:0)
    if [[ $role == host ]]; then
        printf '# The settings of commands run on this host.\ngallery = "%s"\n' "$HOST_STATE/gallery"
    else
        local options
        mapfile -t options < <(broker_settings)
        "$new/venv/bin/python" "$here/installer/first_config.py" "${options[@]}" \
            -- "${camera:-${usual[$(board)]}}" "$broker"
    fi
}

copy_provisioned() {
    local file
    [[ ! -e $CONFIG ]] || backup=$(mktemp -d "$ETC/backup-$(date -u +%Y%m%d)-XXX")
    for file in "${PROVISIONED[@]}"; do
        [[ -f $settings/$file ]] || continue
        # New keys alone do not change whom the box trusts.
        if [[ $file == ca.pem && ! -f $settings/gaitwatch.toml && -e $CONFIG && -e $ETC/$file ]]; then continue; fi
        if [[ $backup && -e $ETC/$file ]]; then cp -p "$ETC/$file" "$backup"; fi
        place "$settings/$file" "$ETC/$file"
    done
    [[ -e $CONFIG ]] || place "$settings/$BLANK_CONFIG" "$CONFIG"
    [[ -z $backup ]] || say "The old settings are kept in $backup"
}

restore_settings() {
    [[ $backup ]] || return 0
    local file
    for file in "${PROVISIONED[@]}"; do
        if [[ -e $backup/$file ]]; then mv "$backup/$file" "$ETC"; fi
    done
    rmdir "$backup"
    warn "the old settings are back in $ETC"
}
