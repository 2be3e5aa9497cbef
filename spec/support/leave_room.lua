-- Limits a device to `bytes` more than its live buffers hold. Garbage would count as room, so it goes first.
return function(dev, bytes)
  dev:collect()
  dev:set_limit(dev:memory().used + bytes)
end
