# Prints why cloud-controller-manager would refuse a cloud config: JSON with one key on a line, indented by two spaces.
function mistyped() {
  print "Failed to parse Azure cloud provider config: cannot unmarshal the value into Go struct field Config." key
  refused = 1
  exit
}

function refuse(reason) {
  print "Cloud provider azure could not be initialized: " reason
  exit
}

function choose(name, allowed, text) {
  if (text != "" && text !~ "^(" allowed ")$") refuse(name " " config[name] " is not supported")
}

/^  "/ {
  key = $1
  gsub(/[":]/, "", key)
  value = $0
  sub(/^[^:]*: /, "", value)
  sub(/,$/, "", value)
  if (key ~ /^((use|enable|disable)[A-Z].*|cloudProviderBackoff|cloudProviderRateLimit|excludeMasterFromStandardLB)$/) {
    if (value !~ /^(true|false)$/) mistyped()
  } else if (key ~ /(Retries|Count|Seconds|Duration|QPS|Bucket|Size|Port)$/) {
    if (value !~ /^-?[0-9]/) mistyped()
  } else if (key ~ /(Name|Group|Id|Sku|Type|Mode)$|^tags$/ && value ~ /^[[{]/) mistyped()
  gsub(/"/, "", value)
  config[key] = value
}

END {
  if (refused) exit
  choose("cloudConfigType", "merge|file|secret", config["cloudConfigType"])
  name = "loadBalancerBackendPoolConfigurationType"
  choose(name, "nodeipconfiguration|nodeip|podip", tolower(config[name]))
  name = "clusterServiceLoadBalancerHealthProbeMode"
  choose(name, "servicenodeport|shared", tolower(config[name]))
  if (config["disableAvailabilitySetNodes"] == "true" && config["vmType"] !~ /^(vmss)?$/)
    refuse("disableAvailabilitySetNodes true is only supported when vmType is 'vmss'")
  if (config["disableOutboundSNAT"] == "true" && tolower(config["loadBalancerSku"]) !~ /^(standard)?$/)
    refuse("disableOutboundSNAT should only set when loadBalancerSKU is standard")
}
