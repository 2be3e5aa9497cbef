@"%~dp0lua.exe" "%~dp0bin\lunacl" %*
