# shellcheck shell=bash
# Completion for sgate(1). It never asks the controller, so a key press cannot hang.

_sgate() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local command='' word words=''
  COMPREPLY=()
  # Readline splits --user=name into three words.
  if [ "$current" = = ]; then
    current=
  elif [ "$previous" = = ]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == -* ]] || { command=$word && break; }
  done

  case $command:$previous in
    :*) words='audit limits check why submit stats doctor --json --help --version' ;;
    limits:-u | limits:--user | why:-u | why:--user | audit:-u | audit:--user) words=$(compgen -u -- "$current") ;;
    limits:-[Apq] | limits:--account | limits:--partition | limits:--qos) ;;
    limits:*) words='--account --partition --qos --user --help' ;;
    why:*) words='--never --user --all --help' ;;
    check:-u | check:--user) words=$(compgen -u -- "$current") ;;
    submit:--max-wait) words='90s 15m 2h 1d unlimited' ;;
    doctor:--plugstack | doctor:--rules | audit:--rules) compopt -o default ;;
    audit:--since) words='12h 7d 30d' ;;
    audit:-[Ap] | audit:--account | audit:--partition) ;;
    audit:*) words='--since --rules --user --account --partition --help' ;;
    stats:*) words='--prometheus --help' ;;
    doctor:*) words='--plugstack --rules --help' ;;
    check:* | submit:*)
      compopt -o default
      [[ $current != -* ]] || words=--once
      [[ $current != -* || $previous != submit ]] || words+=' --max-wait --split'
      [[ $current != -* || $previous != check ]] || words+=' --user'
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _sgate sgate
