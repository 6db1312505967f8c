# shellcheck shell=bash
# Switching the units over to a release, and finding out whether it works.

readonly HOST_UNITS=(gaitwatch-{serve,record,fleet,publish}.service gaitwatch-publish.timer)
readonly GPU_DROP_IN=$UNITS/gaitwatch.service.d/gpu.conf
old_status='' in_use=()

# What was wrong before is not held against the new release. With other settings, before says nothing.
note_health() {
    if [[ $role == box ]]; then
        in_use=(gaitwatch.service)
        [[ -z $old || $settings ]] || old_status=$("$PYTHON" "$here/installer/health.py")
        return
    fi
    if systemctl is-active --quiet gaitwatch-serve.service; then in_use+=(gaitwatch-serve.service); fi
    if systemctl is-active --quiet gaitwatch-record.service; then in_use+=(gaitwatch-record.service); fi
    if systemctl is-active --quiet gaitwatch-fleet.service; then in_use+=(gaitwatch-fleet.service); fi
    if systemctl is-active --quiet gaitwatch-publish.timer; then in_use+=(gaitwatch-publish.service); fi
}

activate() {
    local from=$1/systemd
    point current "$1"
    install -D -m 755 "$from/wrapper.sh" "$WRAPPER"
    if [[ $role == host ]]; then
        local unit
        for unit in "${HOST_UNITS[@]}"; do # an earlier release may lack one
            [[ ! -e $from/$unit ]] || install -m 644 "$from/$unit" "$UNITS"
        done
    else
        install -m 644 "$from/gaitwatch.service" "$UNITS"
        if compgen -G "$1/onnxruntime_gpu-*.whl" >/dev/null; then
            install -D -m 644 "$from/gpu.conf" "$GPU_DROP_IN"
        else
            rm -f "$GPU_DROP_IN"
        fi
        rm -rf "$CACHE/gaitwatch/tensorrt" # an engine fits only the model and runtime that built it
    fi
    systemctl daemon-reload
    [[ $role == host ]] || systemctl enable --quiet gaitwatch.service
}

start_again() {
    ((${#in_use[@]} == 0)) || systemctl restart "${in_use[@]}"
}

comes_up() {
    ((${#in_use[@]} == 0)) || say "Starting ${in_use[*]}"
    start_again || return
    [[ $role == host ]] || "$PYTHON" "$here/installer/health.py" "$wait_s" <<<"$old_status"
}

show_journal() {
    journalctl --quiet --no-pager --lines 15 --output cat "${in_use[@]/#/--unit=}" >&2
}

report() {
    if [[ $role == box ]]; then
        "$WRAPPER" status || true
        say "gaitwatch is running, with the settings in $CONFIG. Check it with: sudo gaitwatch doctor"
        [[ $old$settings ]] || say "To choose the camera, the broker and where alerts go: sudo gaitwatch setup"
    elif ((${#in_use[@]})); then
        say "The host is upgraded."
    else
        say "The host is installed. Next: sudo gaitwatch gallery publish --out $PUBLISHED"
        say "Then: sudo systemctl enable --now gaitwatch-serve (or gaitwatch-publish.timer, with your own web server)"
    fi
    warn_if_memory_is_uncapped
}

remove_units() {
    local unit
    for unit in gaitwatch.service "${HOST_UNITS[@]}"; do
        if [[ -e $UNITS/$unit ]]; then
            systemctl disable --quiet --now "$unit"
            rm "$UNITS/$unit"
        fi
    done
    rm -f "$GPU_DROP_IN"
    systemctl daemon-reload
}
