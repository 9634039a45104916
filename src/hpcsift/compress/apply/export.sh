
# The options of the export. A variable that is already set, if only to nothing, overrides its line.
@DEFAULTS@
if [ -z "${HPCSIFT_COMPRESS_TABLE+set}$HPCSIFT_COMPRESS_CODEC" ] && [ -f "$here/@TABLE@" ]; then
    HPCSIFT_COMPRESS_TABLE=$here/@TABLE@
fi
# The ranks may work in another folder.
case $HPCSIFT_COMPRESS_STATS in [!/]*) HPCSIFT_COMPRESS_STATS=$PWD/$HPCSIFT_COMPRESS_STATS ;; esac

# The ranks find each other in a folder that all hosts see: one in here if that can be written, else one in the cache.
if [ -z "$HPCSIFT_COMPRESS_ROLL" ]; then
    for HPCSIFT_COMPRESS_ROLL in "$here/@ROLL@" "${HPCSIFT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hpcsift}/compress-run"; do
        (umask 077 && mkdir -p "$HPCSIFT_COMPRESS_ROLL") 2>/dev/null && [ -w "$HPCSIFT_COMPRESS_ROLL" ] && break
    done
fi
# After a launcher, its tasks cannot agree on a token.
if [ -z "@MPI_RANKS@$SLURM_STEP_ID" ]; then
    HPCSIFT_COMPRESS_RUN=$(od -An -N8 -tx8 /dev/urandom | tr -d ' ')
fi

# The script becomes the program, and can say nothing after it. So it says now what it knows, and the ranks replace that.
[ "@RANK@" = 0 ] && (
    reason=@UNFINISHED@
    binary=
    for word; do
        path=$(PATH=$PATH:. command -v -- "$word") && [ -f "$path" ] && [ -x "$path" ] || continue
        [ "$(od -An -N4 -tx1 -- "$path")" = " 7f 45 4c 46" ] && binary=$path
    done 2>/dev/null
    if [ "$binary" ] && LC_ALL=C ldd -- "$binary" 2>&1 | grep -qE 'statically linked|not a dynamic'; then
        echo "@NOTHING_COMPRESSED@The program $binary @STATIC@" >&2
        reason="The program @STATIC@"
    fi
    if [ "$HPCSIFT_COMPRESS_STATS" ] && mkdir -p "$(dirname "$HPCSIFT_COMPRESS_STATS")"; then
        printf @STATS@ "$reason" >"$HPCSIFT_COMPRESS_STATS"
    fi
)

